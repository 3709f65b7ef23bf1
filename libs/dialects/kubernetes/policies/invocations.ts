// Takes a stage through its policies: once for each binding that is selected, and each of its parameters.
import { runSteps, yieldIfCostly, type Hit, type Review } from '@usher/admission';
import type { MaybePromise } from '@usher/basics';
import type { JsonObject } from '@usher/json';
import type { BoundPolicy } from './compile.ts';
import { selectPolicy } from './select.ts';

export interface InvocationHandler<Body> {
  /** True if it has dealt with this candidate by a quicker way. */
  settles?(review: Review, index: number): boolean;
  /** Called inside a step, once for each value of `params`. */
  selected(review: Review, bound: BoundPolicy<Body>, body: Body, hit: Hit, params: JsonObject | null): void;
  /** Called only under `failurePolicy: Fail`, and without a binding when the policy itself is at fault. */
  misconfigured(review: Review, bound: BoundPolicy<Body>, binding: string | undefined, message: string): void;
}

export function forEachInvocation<Body>(
  review: Review,
  candidates: readonly BoundPolicy<Body>[],
  handler: InvocationHandler<Body>,
): MaybePromise<void> {
  /** Where the replay of a step that had to wait takes up its binding's parameters. */
  let resumed: BoundPolicy<Body> | undefined;
  let next = 0;

  return runSteps(review, candidates, (_, bound, index) => {
    if (handler.settles?.(review, index)) return;
    const selection = selectPolicy(review, bound);
    if (selection.is === 'selected') {
      const { body, hit, parameters } = selection;
      if (resumed !== bound) next = 0;
      resumed = bound;
      // Whoever can create parameters decides how many there are, so each is a step of its own.
      for (; next < parameters.length; next++) {
        yieldIfCostly(review);
        handler.selected(review, bound, body, hit, parameters[next] as JsonObject | null);
        review.commit();
      }
      return;
    }
    // What lies with the policy is said once, with its first binding.
    const { binding } = selection;
    if (binding === undefined && !bound.isFirst) return;
    if (selection.is === 'skipped') review.skipped(bound.description, selection.reason, binding);
    else reportMisconfigured(review, bound, handler, binding, selection.cause);
  });
}

function reportMisconfigured<Body>(
  review: Review,
  bound: BoundPolicy<Body>,
  handler: InvocationHandler<Body>,
  binding: string | undefined,
  cause: string,
): void {
  const message = `failed to configure ${binding === undefined ? 'policy' : 'binding'}: ${cause}`;
  if (bound.description.failurePolicy === 'Ignore') review.ignore(bound.description, message, binding);
  else review.defer(() => handler.misconfigured(review, bound, binding, message));
}
