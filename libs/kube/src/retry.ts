import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from './api-error.ts';

/** client-go's number. */
const MAX_RETRIES = 10;
/** Priority and fairness asks for 32 s at most. A caller that is told to wait longer should hear of it. */
const LONGEST_WAIT_SECONDS = 60;
const CONNECTION_LOST = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];

/**
 * Tries again as client-go does: after a 429 or a 5xx that has `Retry-After`, and a second after losing the connection
 * if the call is `repeatable`. When `signal` ends a wait, the error is the refusal that caused the wait.
 */
export async function retrying<T>(
  attempt: () => Promise<T>,
  { signal, repeatable }: { signal?: AbortSignal; repeatable: boolean },
): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await attempt();
    } catch (error) {
      const seconds = secondsToWait(error, repeatable);
      if (seconds === undefined || seconds > LONGEST_WAIT_SECONDS || retries === MAX_RETRIES) throw error;
      await sleep(seconds * 1000, undefined, { signal }).catch(() => Promise.reject(error));
    }
  }
}

function secondsToWait(error: unknown, repeatable: boolean): number | undefined {
  if (error instanceof ApiError) return error.code === 429 || error.code >= 500 ? error.retryAfterSeconds : undefined;
  return repeatable && CONNECTION_LOST.includes((error as NodeJS.ErrnoException).code ?? '') ? 1 : undefined;
}
