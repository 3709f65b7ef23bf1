import type { SubjectAccessReviewStatus } from '@usher/api';

export type Decision = 'Allow' | 'Deny' | 'NoOpinion';

/** The decision is apart from its cause: one made because something failed carries the `error`. */
export interface Verdict {
  readonly decision: Decision;
  readonly reason: string;
  readonly error?: Error;
}

export interface Denier {
  readonly plugin: string;
  readonly name: string;
}

/** Who gave each denial. It is no part of the verdict, which callers compare and pass on. */
export const deniers: WeakMap<Verdict, Denier> = new WeakMap();

export const NO_OPINION: Verdict = { decision: 'NoOpinion', reason: '' };

export function verdictOf({ allowed, denied, reason = '' }: SubjectAccessReviewStatus): Verdict {
  if (allowed && denied) {
    const error = new Error('webhook subject access review returned both allow and deny response');
    return { decision: 'Deny', reason, error };
  }
  return { decision: denied ? 'Deny' : allowed ? 'Allow' : 'NoOpinion', reason };
}

export function statusOf({ decision, reason, error }: Verdict): SubjectAccessReviewStatus {
  const denied = decision === 'Deny';
  return {
    allowed: decision === 'Allow',
    denied: denied || undefined,
    // kube-apiserver shows the reason and ignores evaluationError, so a bare denial would hide its cause.
    reason: reason || (denied ? error?.message : undefined),
    evaluationError: error?.message,
  };
}

/** One error for several, worded as upstream's aggregates are. */
export function joinErrors(errors: readonly Error[]): Error | undefined {
  const messages = [...new Set(errors.map(({ message }) => message))];
  return messages.length > 1 ? new AggregateError(errors, `[${messages.join(', ')}]`) : errors[0];
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}
