import {
  addTime,
  describeFault,
  isSampled,
  NamespaceNotFound,
  namespaceNotFound,
  refusal,
  type EnforcementAction,
  type Failure,
  type Hit,
  type HookActivity,
  type HookDescription,
  type Review,
  type ValidationAction,
} from '@usher/admission';
import type { MaybePromise } from '@usher/basics';
import type { JsonObject } from '@usher/json';
import type { BoundPolicy } from './compile.ts';
import { errorTypeOf, OVERDUE } from './errors.ts';
import { columnsOf, mayFail } from './head-start.ts';
import { forEachInvocation, type InvocationHandler } from './invocations.ts';
import { errored, judge, type Bookmark, type Judgement, type Objection, type ValidatingBody } from './validations.ts';

type Bound = BoundPolicy<ValidatingBody>;

/** A key keeps its first value, so as in kube-apiserver 1.34 this holds only a request's first audited failure. */
const FAILURE_KEY = 'validation.policy.admission.k8s.io/validation_failure';

const CODES: Readonly<Record<string, number>> = { Unauthorized: 401, Forbidden: 403, RequestEntityTooLarge: 413 };
const ENFORCEMENT: Record<ValidationAction, EnforcementAction> = { Deny: 'deny', Warn: 'warn', Audit: 'audit' };

export function runValidatingPolicies(review: Review, candidates: readonly Bound[]): MaybePromise<void> {
  const stage = new ValidatingStage(candidates);
  const waiting = forEachInvocation(review, candidates, stage);
  return waiting ? waiting.then(() => stage.publish(review)) : stage.publish(review);
}

/** Acts on each judgement, and gathers the audit annotations, which are joined across bindings. */
class ValidatingStage implements InvocationHandler<ValidatingBody>, Bookmark {
  paused: Bookmark['paused'];
  #annotations: Map<HookDescription, Map<string, Set<string>>> | undefined;
  readonly #columns: ReturnType<typeof columnsOf>;
  /** A step that is replayed has had its head start. */
  #started = -1;

  constructor(candidates: readonly Bound[]) {
    this.#columns = columnsOf(candidates);
  }

  settles(review: Review, index: number): boolean {
    if (index === this.#started || review.traced || review.overdue || review.isRehearsal) return false;
    this.#started = index;
    this.paused = undefined;
    return this.#columns.settles(review, index, this);
  }

  selected(review: Review, bound: Bound, body: ValidatingBody, hit: Hit, params: JsonObject | null): void {
    const { activity } = bound;
    const isTimed = isSampled(activity);
    const isObserved = bound.observe && (!activity || mayFail(activity));
    const started = this.paused?.started || (isTimed || isObserved ? performance.now() : 0);
    const problem = review.overdue && !this.paused ? OVERDUE : hit.problem;
    let judgement: Judgement | undefined;
    try {
      judgement = problem ? errored(problem) : judge(review, bound, body, review.requestIn(hit.version), params, this);
    } catch (thrown) {
      if (thrown instanceof NamespaceNotFound) return refuseMissingNamespace(review, bound, thrown);
      judgement = errored(describeFault(thrown));
    }
    if (!judgement && !isTimed) return;
    const seconds = started ? (performance.now() - started) / 1000 : meanSeconds(activity);
    if (isTimed) timeLater(review, activity, seconds);
    if (judgement) this.#enforceLater(review, bound, judgement, seconds);
  }

  misconfigured(review: Review, { description }: Bound, binding: string | undefined, message: string): void {
    review.fail(worded(review, description, binding, { cause: 'error', message, index: 0 }, ['Deny']));
  }

  publish(review: Review): void {
    if (!this.#annotations) return;
    for (const [{ name }, keys] of this.#annotations) {
      for (const [key, values] of keys) review.annotate(`${name}/${key}`, [...values].join(', '));
    }
  }

  #enforceLater(review: Review, bound: Bound, judgement: Judgement, seconds: number): void {
    review.defer(() => {
      for (const failure of judgement.failures) this.#enforce(review, bound, failure, bound.actions, seconds);
      for (const failure of judgement.annotationErrors ?? []) this.#enforce(review, bound, failure, ['Deny'], seconds);
      for (const [key, value] of judgement.annotations ?? []) this.#annotate(bound.description, key, value);
    });
  }

  #enforce(review: Review, bound: Bound, failure: Objection, actions: Bound['actions'], seconds: number): void {
    const { description: hook, binding } = bound;
    const observe = review.isReal ? bound.observe : undefined;
    const { cause, message } = failure;
    // Upstream labels a plain refusal `invalid_error` too.
    const errorType = cause === 'error' ? errorTypeOf(message) : 'invalid_error';
    if (cause === 'error' && hook.failurePolicy === 'Ignore') {
      observe?.('allow', errorType, seconds);
      return review.ignore(hook, message, binding);
    }

    const stands = review.fail(worded(review, hook, binding, failure, actions));
    if (!stands) return observe?.('allow', errorType, seconds);
    for (const action of actions) observe?.(ENFORCEMENT[action], errorType, seconds);
  }

  #annotate(hook: HookDescription, key: string, value: string): void {
    this.#annotations ??= new Map();
    const keys = this.#annotations.get(hook) ?? new Map<string, Set<string>>();
    this.#annotations.set(hook, keys.set(key, (keys.get(key) ?? new Set<string>()).add(value)));
  }
}

const meanSeconds = (activity: HookActivity | undefined): number =>
  activity?.timed ? activity.seconds / activity.timed : 0;

function timeLater(review: Review, activity: HookActivity, seconds: number): void {
  review.defer(() => addTime(activity, seconds));
}

/** A failure with the effect of each action, in upstream's words. */
function worded(
  review: Review,
  hook: HookDescription,
  binding: string | undefined,
  { cause, message, reason = 'Invalid', index, expression, field }: Objection,
  actions: Bound['actions'],
): Failure {
  const subject = `ValidatingAdmissionPolicy '${hook.name}'${binding === undefined ? '' : ` with binding '${binding}'`}`;
  const audited = actions.includes('Audit') && {
    message,
    policy: hook.name,
    binding,
    expressionIndex: index,
    validationActions: actions,
  };
  return {
    hook,
    binding,
    actions,
    cause,
    message,
    expression,
    field,
    status: actions.includes('Deny')
      ? refusal(review.current, CODES[reason] ?? 422, reason, `${subject} denied request: ${message}`)
      : undefined,
    warning: actions.includes('Warn') ? `Validation failed for ${subject}: ${message}` : undefined,
    annotation: audited ? [FAILURE_KEY, JSON.stringify([audited])] : undefined,
  };
}

/** Upstream answers 404 here, whatever the policy's failurePolicy and actions. */
export function refuseMissingNamespace(review: Review, bound: BoundPolicy<unknown>, error: NamespaceNotFound): void {
  const violation = {
    hook: bound.description,
    binding: bound.binding,
    cause: 'error',
    message: error.message,
  } as const;
  review.defer(() => review.deny(namespaceNotFound(review.request.namespace, error), violation));
}
