import type { RequestOptions } from './bus.ts';
import { BusCanceled, BusTimeout } from './errors.ts';

export interface Exchange<Reply> {
  resolve(reply: Reply): void;
  reject(error: Error): void;
}

/**
 * Waits for one reply. An answer, a failure, the timeout and cancellation all pass through one teardown.
 * `send` gives the function to call then, which is told whether the caller gave up.
 */
export function awaitReply<Reply>(
  subject: string,
  { timeoutMs, signal }: RequestOptions,
  send: (exchange: Exchange<Reply>) => (abandoned: boolean) => void,
): Promise<Reply> {
  if (signal?.aborted) return Promise.reject(new BusCanceled(subject, { cause: signal.reason }));
  return new Promise((resolve, reject) => {
    let open = true;
    const end = (abandoned: boolean, settle: () => void): void => {
      if (!open) return;
      open = false;
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
      onEnd(abandoned);
      settle();
    };
    const cancel = (): void => end(true, () => reject(new BusCanceled(subject, { cause: signal?.reason })));
    const onEnd = send({
      resolve: (reply) => end(false, () => resolve(reply)),
      reject: (error) => end(false, () => reject(error)),
    });
    const timer = setTimeout(() => end(true, () => reject(new BusTimeout(subject, timeoutMs))), timeoutMs);
    signal?.addEventListener('abort', cancel);
  });
}
