import type { JsonObject } from '@usher/json';
import { addTime, isSampled } from '../activity.ts';
import type { HookDescription, ValidationAction } from '../hooks.ts';
import { NamespaceNotFound } from '../lookups.ts';
import type { Hit } from '../matching/matcher.ts';
import type { EnforcementAction, HookActivity } from '../ports.ts';
import type { ReviewState } from '../review-state.ts';
import type { MaybePromise } from '../stage.ts';
import { describeFault, namespaceNotFound, refusal } from '../statuses.ts';
import { runSteps } from '../steps.ts';
import type { BoundPolicy } from './compile.ts';
import { errorTypeOf, OVERDUE, selectPolicy, type SelectionHandler } from './select.ts';
import { errored, judge, type Failure, type Judgement, type ValidatingBody } from './validations.ts';

type Bound = BoundPolicy<ValidatingBody>;

/** A key keeps its first value, so as in kube-apiserver 1.34 this holds only a request's first audited failure. */
const FAILURE_KEY = 'validation.policy.admission.k8s.io/validation_failure';

const CODES: Readonly<Record<string, number>> = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413 };
const ENFORCEMENT: Record<ValidationAction, EnforcementAction> = { Deny: 'deny', Warn: 'warn', Audit: 'audit' };

export function runValidatingPolicies(review: ReviewState, candidates: readonly Bound[]): MaybePromise<void> {
  const stage = new ValidatingStage();
  const waiting = runSteps(review, candidates, (_, bound) => selectPolicy(review, bound, stage));
  return waiting ? waiting.then(() => stage.publish(review)) : stage.publish(review);
}

/** Acts on each judgement, and gathers the audit annotations, which are joined across bindings. */
class ValidatingStage implements SelectionHandler<ValidatingBody> {
  nextParameter = 0;
  #annotations: Map<HookDescription, Map<string, Set<string>>> | undefined;

  selected(review: ReviewState, bound: Bound, body: ValidatingBody, hit: Hit, params: JsonObject | null): void {
    const { activity } = bound;
    const isTimed = isSampled(activity);
    const started = bound.observe || isTimed ? performance.now() : 0;
    const problem = review.overdue ? OVERDUE : hit.problem;
    let judgement: Judgement | undefined;
    try {
      judgement = problem ? errored(problem) : judge(review, bound, body, review.requestIn(hit.version), params);
    } catch (thrown) {
      if (thrown instanceof NamespaceNotFound) return refuseMissingNamespace(review, bound, thrown);
      judgement = errored(describeFault(thrown));
    }
    if (!judgement && !isTimed) return;
    if (judgement) review.countMatch(activity);
    const seconds = (performance.now() - started) / 1000;
    if (isTimed) timeLater(review, activity, seconds);
    if (judgement) this.#enforceLater(review, bound, judgement, seconds);
  }

  misconfigured(review: ReviewState, { description }: Bound, binding: string | undefined, message: string): void {
    deny(review, description, binding, { cause: 'error', message, index: 0 }, ['Deny']);
  }

  publish(review: ReviewState): void {
    if (!this.#annotations) return;
    for (const [{ name }, keys] of this.#annotations) {
      for (const [key, values] of keys) review.annotate(`${name}/${key}`, [...values].join(', '));
    }
  }

  #enforceLater(review: ReviewState, bound: Bound, judgement: Judgement, seconds: number): void {
    review.defer(() => {
      for (const failure of judgement.failures) this.#enforce(review, bound, failure, bound.actions, seconds);
      for (const failure of judgement.annotationErrors ?? []) this.#enforce(review, bound, failure, ['Deny'], seconds);
      for (const [key, value] of judgement.annotations ?? []) this.#annotate(bound.description, key, value);
    });
  }

  #enforce(review: ReviewState, bound: Bound, failure: Failure, actions: Bound['actions'], seconds: number): void {
    const { description: hook, binding, observe } = bound;
    const { cause, message, index, expression, field } = failure;
    // Upstream labels a plain refusal `invalid_error` too.
    const errorType = cause === 'error' ? errorTypeOf(message) : 'invalid_error';
    if (cause === 'error' && hook.failurePolicy === 'Ignore') {
      observe?.('allow', errorType, seconds);
      return review.trace({ type: 'ignored', hook, binding, message });
    }

    if (actions.includes('Deny')) deny(review, hook, binding, failure, actions);
    else review.report({ hook, binding, actions, cause, message, expression, field });
    if (actions.includes('Warn')) {
      review.warn(
        `Validation failed for ValidatingAdmissionPolicy '${hook.name}' with binding '${binding}': ${message}`,
      );
    }
    if (actions.includes('Audit')) {
      const audited = { message, policy: hook.name, binding, expressionIndex: index, validationActions: actions };
      review.annotate(FAILURE_KEY, JSON.stringify([audited]));
    }
    for (const action of actions) observe?.(ENFORCEMENT[action], errorType, seconds);
  }

  #annotate(hook: HookDescription, key: string, value: string): void {
    this.#annotations ??= new Map();
    const keys = this.#annotations.get(hook) ?? new Map<string, Set<string>>();
    this.#annotations.set(hook, keys.set(key, (keys.get(key) ?? new Set<string>()).add(value)));
  }
}

function timeLater(review: ReviewState, activity: HookActivity, seconds: number): void {
  review.defer(() => addTime(activity, seconds));
}

function deny(
  review: ReviewState,
  hook: HookDescription,
  binding: string | undefined,
  { cause, message, reason = 'Invalid', expression, field }: Failure,
  actions: Bound['actions'],
): void {
  const subject = `ValidatingAdmissionPolicy '${hook.name}'${binding === undefined ? '' : ` with binding '${binding}'`}`;
  const status = refusal(review.current, CODES[reason] ?? 422, reason, `${subject} denied request: ${message}`);
  review.deny(status, { hook, binding, actions, cause, message, expression, field });
}

/** Upstream answers 404 here, whatever the policy's failurePolicy and actions. */
export function refuseMissingNamespace(
  review: ReviewState,
  bound: BoundPolicy<unknown>,
  error: NamespaceNotFound,
): void {
  const violation = {
    hook: bound.description,
    binding: bound.binding,
    cause: 'error',
    message: error.message,
  } as const;
  review.defer(() => review.deny(namespaceNotFound(review.request.namespace, error), violation));
}
