import {
  addTime,
  after,
  checkConditions,
  describeFault,
  internalError,
  isSampled,
  NamespaceNotFound,
  refusal,
  runSteps,
  yieldIfCostly,
  type Hit,
  type Review,
  type Unmet,
  type Violation,
} from '@usher/admission';
import type { MaybePromise } from '@usher/basics';
import { jsonEqual, type JsonObject } from '@usher/json';
import { PatchError } from '@usher/patch';
import type { BoundPolicy } from './compile.ts';
import { applyMutation, UndecodableObject, type CompiledMutation, type MutatingBody } from './mutations.ts';
import { errorTypeOf, OVERDUE } from './errors.ts';
import { forEachInvocation, type InvocationHandler } from './invocations.ts';
import { refuseMissingNamespace } from './validating.ts';

type Bound = BoundPolicy<MutatingBody>;

/** One binding with one parameter, in one pass. */
interface Invocation {
  readonly bound: Bound;
  readonly body: MutatingBody;
  readonly hit: Hit;
  readonly params: JsonObject | null;
}

/** An invocation in progress. Its mutations are not repeated when a later one has to wait. */
interface Progress {
  readonly objectBefore: JsonObject | null;
  next: number;
  /** Set when this run is timed. */
  readonly started: number | undefined;
}

/** As upstream, selectors are judged for all policies first, and matchConditions just before each policy runs. */
export function runMutatingPolicies(review: Review, candidates: readonly Bound[]): MaybePromise<void> {
  const pass = new MutatingPass();
  const selecting = forEachInvocation(review, candidates, pass);
  const invoking = after(selecting, () => runSteps(review, pass.invocations, (_, each) => pass.invoke(review, each)));
  return after(invoking, () => {
    // Upstream then runs each IfNeeded policy again, even one that made the only change itself.
    if (pass.hasApplied) review.reinvocation.requireAll();
  });
}

class MutatingPass implements InvocationHandler<MutatingBody> {
  readonly invocations: Invocation[] = [];
  hasApplied = false;
  #progress: Progress | undefined;

  selected(_review: Review, bound: Bound, body: MutatingBody, hit: Hit, params: JsonObject | null): void {
    this.invocations.push({ bound, body, hit, params });
  }

  misconfigured(review: Review, { description: hook }: Bound, binding: string | undefined, message: string): void {
    deny(review, 'Forbidden', { hook, binding, cause: 'error', message });
  }

  invoke(review: Review, invocation: Invocation): void {
    if (!this.#progress && !shouldRun(review, invocation)) return;
    const { bound, body } = invocation;
    const started = isSampled(bound.activity) ? performance.now() : undefined;
    const progress = (this.#progress ??= { objectBefore: review.object, next: 0, started });
    // A DELETE has no object to patch. An error in one mutation does not stop the next.
    for (; review.object && progress.next < body.mutations.length; progress.next++) {
      review.commit();
      yieldIfCostly(review);
      this.#mutate(review, invocation, body.mutations[progress.next] as CompiledMutation);
      review.commit();
    }
    this.#progress = undefined;
    if (bound.activity && progress.started) addTime(bound.activity, (performance.now() - progress.started) / 1000);

    const reinvocation = review.reinvocation;
    if (!jsonEqual(progress.objectBefore, review.object)) reinvocation.requireAll();
    if (bound.description.reinvocationPolicy === 'IfNeeded') reinvocation.add(keyOf(invocation));
  }

  #mutate(review: Review, { bound, hit, params }: Invocation, mutation: CompiledMutation): void {
    const observe = review.isReal ? bound.observe : undefined;
    const started = observe ? performance.now() : 0;
    const request = review.requestIn(hit.version);
    try {
      if (review.overdue) throw new PatchError(OVERDUE);
      const result = applyMutation(review, bound.policy.scope, mutation, request, params);
      review.mutate(bound.description, bound.binding, request, result);
    } catch (thrown) {
      if (thrown instanceof NamespaceNotFound) return refuseMissingNamespace(review, bound, thrown);
      const isWorded = thrown instanceof PatchError || thrown instanceof UndecodableObject;
      const message = isWorded ? thrown.message : describeFault(thrown);
      observe?.('deny', errorTypeOf(message), (performance.now() - started) / 1000);
      const error = { message, expression: mutation.expression.source, field: mutation.field };
      if (thrown instanceof UndecodableObject) return refuseUndecodable(review, bound, error);
      return fail(review, bound, { ...error, hint: thrown instanceof PatchError ? thrown.hint : undefined });
    }
    this.hasApplied = true;
    observe?.('allow', 'no_error', (performance.now() - started) / 1000);
  }
}

function keyOf({ bound, params }: Invocation): unknown {
  const metadata = params?.metadata as { namespace?: string; name?: string } | undefined;
  return metadata ? `${bound.binding}/${metadata.namespace}/${metadata.name}` : bound;
}

/** Conditions are judged in the second pass too, and their errors count, even for a policy that is not due. */
function shouldRun(review: Review, invocation: Invocation): boolean {
  const { description: hook, binding } = invocation.bound;
  const unmet = whyNot(review, invocation);
  if (!unmet) review.matched(hook, binding);
  else if (unmet.error) fail(review, invocation.bound, { message: unmet.message });
  else review.skipped(hook, unmet.message, binding);
  return !unmet && (review.round === 0 || review.reinvocation.isDue(keyOf(invocation)));
}

function whyNot(review: Review, { bound: { policy }, hit, params }: Invocation): Unmet | undefined {
  const problem = review.overdue ? OVERDUE : hit.problem;
  if (problem) return { error: true, message: problem };
  try {
    return policy.conditions && checkConditions(review, policy.conditions, review.requestIn(hit.version), params);
  } catch (thrown) {
    return { error: true, message: describeFault(thrown) };
  }
}

type MutationError = Pick<Violation, 'message' | 'hint' | 'expression' | 'field'>;

function refuseUndecodable(review: Review, { description: hook, binding }: Bound, error: MutationError): void {
  const status = internalError(`policy '${hook.name}' with binding '${binding}': ${error.message}`);
  review.deny(status, { hook, binding, cause: 'error', ...error });
}

function fail(review: Review, bound: Bound, error: MutationError): void {
  const { description: hook, binding } = bound;
  if (hook.failurePolicy === 'Ignore') review.ignore(hook, error.message, binding);
  else deny(review, 'Invalid', { hook, binding, cause: 'error', ...error });
}

function deny(review: Review, reason: string, violation: Omit<Violation, 'actions'>): void {
  const { hook, binding, message } = violation;
  const subject = binding === undefined ? `policy "${hook?.name}"` : `policy '${hook?.name}' with binding '${binding}'`;
  review.deny(refusal(review.current, 403, reason, `${subject} denied request: ${message}`), violation);
}
