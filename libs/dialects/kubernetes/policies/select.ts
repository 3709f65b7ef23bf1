// Whether a policy with one of its bindings concerns a request, and with which parameters.
import { describeFault, type Hit, type Review } from '@usher/admission';
import type { JsonObject } from '@usher/json';
import type { BoundPolicy } from './compile.ts';

/** `binding` is absent when the cause lies with the policy itself. */
export type Selection<Body> =
  | { readonly is: 'skipped'; readonly reason: string; readonly binding?: string }
  | { readonly is: 'misconfigured'; readonly cause: string; readonly binding?: string | undefined }
  | {
      readonly is: 'selected';
      readonly body: Body;
      readonly hit: Hit;
      /** The policy runs once for each. */
      readonly parameters: readonly (JsonObject | null)[];
    };

/** Call it inside a step, since a selector may wait for the namespace. */
export function selectPolicy<Body>(review: Review, bound: BoundPolicy<Body>): Selection<Body> {
  const { policy, binding } = bound;
  let hit: Hit;
  try {
    const match = policy.matcher.select(review);
    if (!match.hit) return { is: 'skipped', reason: match.reason };
    hit = match;
  } catch (thrown) {
    return { is: 'misconfigured', cause: describeFault(thrown) };
  }
  if (!policy.body) return { is: 'misconfigured', cause: policy.problem ?? '' };

  try {
    const match = bound.matcher?.select(review);
    if (match && !match.hit) return { is: 'skipped', reason: match.reason, binding };
  } catch (thrown) {
    return { is: 'misconfigured', cause: describeFault(thrown), binding };
  }
  const parameters = bound.parameters(review.request.namespace);
  if (typeof parameters === 'string') return { is: 'misconfigured', cause: parameters, binding };
  if (parameters.length === 0) return { is: 'skipped', reason: 'paramRef finds no parameters', binding };
  return { is: 'selected', body: policy.body, hit, parameters };
}
