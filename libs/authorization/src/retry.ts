import type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import { abortable } from '@usher/basics';
import { timeLimit, type Clock } from './clock.ts';
import type { AuthorizerMetrics } from './metrics.ts';
import { CallError, failureOf, type CallFailure, type ReviewClient } from './review-client.ts';

export interface RetryBackoff {
  readonly initialDelayMs: number;
  /** Each wait is this many times the last. */
  readonly factor: number;
  /** Up to this share of a wait is added to it at random. */
  readonly jitter: number;
  /** The first one counts. */
  readonly attempts: number;
}

/** Upstream's: about 4.5 s of waiting in all. */
export const DEFAULT_RETRY_BACKOFF: RetryBackoff = { initialDelayMs: 500, factor: 1.5, jitter: 0.2, attempts: 5 };

export interface Caller {
  readonly client: ReviewClient;
  readonly timeoutMs: number;
  readonly backoff: RetryBackoff;
  readonly clock: Clock;
  readonly metrics: AuthorizerMetrics;
}

/** Rejects with the last failure as a CallError, or with the signal's reason. */
export async function askWithRetries(
  caller: Caller,
  spec: SubjectAccessReviewSpec,
  signal: AbortSignal,
  onRetry: (failure: CallFailure) => void,
): Promise<SubjectAccessReviewStatus> {
  const { backoff, clock, timeoutMs } = caller;
  for (let attempt = 1, delay = backoff.initialDelayMs; ; attempt++, delay *= backoff.factor) {
    try {
      return await askOnce(caller, spec, signal);
    } catch (cause) {
      const failure = failureOf(cause);
      if (!failure.retryable || attempt >= backoff.attempts) throw new CallError(failure, { cause });
      onRetry(failure);
      // A server may ask for a longer wait, but not for more than an attempt may take.
      const asked = Math.min(failure.retryAfterMs ?? 0, timeoutMs);
      await sleep(clock, Math.max(delay * (1 + backoff.jitter * clock.random()), asked), signal);
    }
  }
}

async function askOnce(
  caller: Caller,
  spec: SubjectAccessReviewSpec,
  parent: AbortSignal,
): Promise<SubjectAccessReviewStatus> {
  const { client, clock, metrics, timeoutMs } = caller;
  const started = clock.now();
  const { signal, release } = timeLimit(clock, timeoutMs, `no answer within ${timeoutMs} ms`, parent);
  try {
    const status = await abortable(client(spec, { signal, timeoutMs }), signal);
    metrics.called?.('success', (clock.now() - started) / 1000);
    return status;
  } catch (error) {
    const result = parent.aborted ? 'canceled' : failureOf(error).timedOut ? 'timeout' : 'error';
    metrics.called?.(result, (clock.now() - started) / 1000);
    throw error;
  } finally {
    release();
  }
}

async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  let cancel: (() => void) | undefined;
  try {
    await abortable(new Promise<void>((resolve) => (cancel = clock.after(ms, resolve))), signal);
  } finally {
    cancel?.();
  }
}
