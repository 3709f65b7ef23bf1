import { formatValue, type TraceStep as CelStep } from '@usher/cel';
import type { HookDescription } from './hooks.ts';
import type { ExplainedValue, TraceStep } from './outcome.ts';
import type { ReviewState } from './review-state.ts';

type Binding = string | undefined;

const MAX_VALUE_LENGTH = 200;

/** For use inside a step, which may be replayed. */
export function traceStep(review: ReviewState, step: TraceStep): void {
  review.defer(() => review.trace(step));
}

/** The second pass matches every hook again, which would say everything twice. */
export function traceSkipped(review: ReviewState, hook: HookDescription, binding: Binding, reason: string): void {
  if (review.traced && review.round === 0) traceStep(review, { type: 'skipped', hook, binding, reason });
}

export function traceMatched(review: ReviewState, hook: HookDescription, binding: Binding): void {
  if (review.traced && review.round === 0) traceStep(review, { type: 'matched', hook, binding });
}

export function traceIgnored(review: ReviewState, hook: HookDescription, binding: Binding, message: string): void {
  if (review.traced) traceStep(review, { type: 'ignored', hook, binding, message });
}

/** Any part of a Secret may hold or repeat its data, so only yes and no are shown. */
export function explainValues(review: ReviewState, causes: readonly CelStep[]): ExplainedValue[] {
  const { group, resource } = review.request.resource;
  const isSecret = group === '' && resource === 'secrets';
  return causes.map(({ text, value }) => ({
    expression: text,
    value: isSecret && typeof value !== 'boolean' ? '(hidden)' : formatValue(value, MAX_VALUE_LENGTH),
  }));
}
