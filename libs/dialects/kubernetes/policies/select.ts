import { describeFault, OUT_OF_BUDGET, yieldIfCostly, type ErrorType, type Hit, type Review } from '@usher/admission';
import type { JsonObject } from '@usher/json';
import type { BoundPolicy } from './compile.ts';

/** What a stage does with the result of `selectPolicy`. */
export interface SelectionHandler<Body> {
  /** Where a replay takes up the binding's parameters. */
  nextParameter: number;
  /** Called once for each value of `params`. */
  selected(review: Review, bound: BoundPolicy<Body>, body: Body, hit: Hit, params: JsonObject | null): void;
  /** Called only under `failurePolicy: Fail`, and without a binding when the policy itself is at fault. */
  misconfigured(review: Review, bound: BoundPolicy<Body>, binding: string | undefined, message: string): void;
}

export const OVERDUE = 'internal error: the request ran out of time before this policy was evaluated';

/** Matches the rules and selectors of a policy and its binding, and finds its parameters. Call it inside a step. */
export function selectPolicy<Body>(review: Review, bound: BoundPolicy<Body>, handler: SelectionHandler<Body>): void {
  const { description: hook, policy } = bound;
  let blamed: string | undefined;
  let hit: Hit;
  try {
    const selection = policy.matcher.select(review);
    if (!selection.hit) return bound.isFirst ? review.skipped(hook, selection.reason) : undefined;
    hit = selection;
    blamed = bound.binding;
    const narrowed = policy.body && bound.matcher?.select(review);
    if (narrowed && !narrowed.hit) return review.skipped(hook, narrowed.reason, blamed);
  } catch (thrown) {
    return misconfigured(review, bound, handler, blamed, describeFault(thrown));
  }
  if (!policy.body) return misconfigured(review, bound, handler, undefined, policy.problem ?? '');

  const parameters = bound.parameters(review.request.namespace);
  if (typeof parameters === 'string') return misconfigured(review, bound, handler, blamed, parameters);
  if (parameters.length === 0) review.skipped(hook, 'paramRef finds no parameters', blamed);
  // Whoever can create parameters decides how many there are, so each is a step of its own.
  for (; handler.nextParameter < parameters.length; handler.nextParameter++) {
    yieldIfCostly(review);
    handler.selected(review, bound, policy.body, hit, parameters[handler.nextParameter] as JsonObject | null);
    review.commit();
  }
  handler.nextParameter = 0;
}

function misconfigured<Body>(
  review: Review,
  bound: BoundPolicy<Body>,
  handler: SelectionHandler<Body>,
  binding: string | undefined,
  cause: string,
): void {
  if (binding === undefined && !bound.isFirst) return;
  const message = `failed to configure ${binding === undefined ? 'policy' : 'binding'}: ${cause}`;
  if (bound.description.failurePolicy === 'Ignore') review.ignore(bound.description, message, binding);
  else review.defer(() => handler.misconfigured(review, bound, binding, message));
}

/** Upstream too tells these apart by their wording. */
export function errorTypeOf(message: string): ErrorType {
  if (message.startsWith('compilation')) return 'compile_error';
  if (message.startsWith(OUT_OF_BUDGET)) return 'out_of_budget';
  return message.startsWith('internal error') ? 'internal_error' : 'invalid_error';
}
