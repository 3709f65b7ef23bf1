import { formatValue, type TraceStep as CelStep } from '@usher/cel';
import type { ExplainedValue, TraceStep } from './decision.ts';
import type { Review } from './review.ts';
import { isForSecret } from './statuses.ts';

const MAX_VALUE_LENGTH = 200;

/** For use inside a step, which may be replayed. */
export function traceStep(review: Review, step: TraceStep): void {
  review.defer(() => review.trace(step));
}

/** Any part of a Secret may hold or repeat its data, so only yes and no are shown. */
export function explainValues(review: Review, causes: readonly CelStep[]): ExplainedValue[] {
  const isSecret = isForSecret(review.request);
  return causes.map(({ text, value }) => ({
    expression: text,
    value: isSecret && typeof value !== 'boolean' ? '(hidden)' : formatValue(value, MAX_VALUE_LENGTH),
  }));
}
