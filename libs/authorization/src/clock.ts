/** Time and chance, so that tests can supply both. */
export interface Clock {
  /** Milliseconds that never go back. */
  now(): number;
  /** Calls back after `ms`, unless the returned function is called first. */
  after(ms: number, callback: () => void): () => void;
  /** From 0 up to 1, for jitter. */
  random(): number;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
  random: Math.random,
};

export interface TimeLimit {
  /** Aborts with a `TimeoutError` when the time is up, or with the parent's reason. */
  readonly signal: AbortSignal;
  release(): void;
}

export function timeLimit(clock: Clock, ms: number, message: string, parent?: AbortSignal): TimeLimit {
  const controller = new AbortController();
  const follow = (): void => controller.abort(parent?.reason);
  const expire = (): void => controller.abort(new DOMException(message, 'TimeoutError'));
  const cancel = clock.after(Math.max(ms, 0), expire);
  if (parent?.aborted) follow();
  else if (ms <= 0) expire();
  else parent?.addEventListener('abort', follow, { once: true });
  return {
    signal: controller.signal,
    release() {
      cancel();
      parent?.removeEventListener('abort', follow);
    },
  };
}

export function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === 'TimeoutError';
}
