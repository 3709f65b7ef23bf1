import type { AdmissionRequest } from '@usher/api';
import { isError } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import { sameVersion } from '../matching/versions.ts';
import type { ObserveConditions } from '../ports.ts';
import type { Review } from '../review.ts';
import { CONDITIONS_COST_BUDGET, OUT_OF_BUDGET, VIEWS, type Activation } from './activation.ts';
import type { Expression, Scope } from './compiler.ts';

export interface Conditions {
  readonly conditions: readonly { readonly name: string; readonly expression: Expression }[];
  readonly scope: Scope;
  readonly observe: ObserveConditions | undefined;
}

/** Why a hook's conditions do not hold. */
export interface Unmet {
  readonly error: boolean;
  readonly message: string;
}

/** Undefined when every condition holds. A false one wins over another's error. Call it inside a step. */
export function checkConditions(
  review: Review,
  { conditions, scope, observe }: Conditions,
  request: AdmissionRequest,
  params: JsonObject | null,
): Unmet | undefined {
  const started = observe ? performance.now() : 0;
  const activation = review.activationFor(asConditionsSeeIt(request));
  activation.beginFrame(scope, VIEWS.conditions, params, CONDITIONS_COST_BUDGET);
  const unmet = evaluate(activation, conditions);
  if (observe && review.isReal) {
    const seconds = (performance.now() - started) / 1000;
    const result = unmet ? (unmet.error ? 'error' : 'excluded') : 'matched';
    review.defer(() => observe(result, request.operation, seconds));
  }
  return unmet;
}

/** Upstream shows conditions the converted kind and objects, but the resource that the client named. */
function asConditionsSeeIt(request: AdmissionRequest): AdmissionRequest {
  const { resource, requestResource } = request;
  return !requestResource || sameVersion(resource, requestResource)
    ? request
    : { ...request, resource: requestResource };
}

function evaluate(activation: Activation, conditions: Conditions['conditions']): Unmet | undefined {
  let firstFalse: string | undefined;
  let errors: Set<string> | undefined;
  // Those after a false one run too: they can still exhaust the budget, which is an error.
  for (const { name, expression } of conditions) {
    const result = activation.evaluate(expression);
    if (activation.remaining < 0) return { error: true, message: OUT_OF_BUDGET };
    if (result === false) firstFalse ??= name;
    else if (isError(result)) (errors ??= new Set()).add(result.message);
  }
  if (firstFalse !== undefined) return { error: false, message: `matchCondition "${firstFalse}" is false` };
  if (!errors) return undefined;
  const list = [...errors].join(', ');
  return { error: true, message: errors.size > 1 ? `[${list}]` : list };
}
