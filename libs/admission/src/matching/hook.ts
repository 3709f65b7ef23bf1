import type { AdmissionRequest, Status } from '@usher/api';
import { extended, type MaybePromise } from '@usher/basics';
import type { Compiler } from '../expressions/compiler.ts';
import { checkConditions, type Conditions } from '../expressions/conditions.ts';
import type { HookDefinition, HookDescription } from '../hooks.ts';
import { NamespaceNotFound } from '../lookups.ts';
import type { AdmissionObserver, HookActivity } from '../ports.ts';
import type { Review } from '../review.ts';
import { describeFault, forbidden, internalError, namespaceNotFound } from '../statuses.ts';
import { runStep } from '../steps.ts';
import type { Matcher } from './matcher.ts';

export interface Matched {
  readonly type: 'matched';
  /** What to show the hook: the object as mutated so far, in the version that the hook's rule names. */
  readonly request: AdmissionRequest;
}

/** `skipped` covers errors that are ignored or excused, and webhooks that are left out. The review has been told of any of these. */
export type Match = Matched | { readonly type: 'skipped' } | { readonly type: 'denied' };

export interface Hook {
  readonly description: HookDescription;
  readonly activity: HookActivity | undefined;
  /** Its rules and selectors alone, for a format that goes on in its own way. Call `review.matched` yourself. */
  readonly matcher: Matcher;
  /** Rules, selectors and matchConditions, against the current object. Call it inside a step. */
  matchNow(review: Review): Match;
  /** The same as a step of its own. Waits only for the cluster or an authorizer. */
  match(review: Review): MaybePromise<Match>;
}

interface Matching {
  readonly description: HookDescription;
  readonly matcher: Matcher;
  readonly conditions: Conditions | undefined;
}

const SKIPPED: Match = { type: 'skipped' };
const DENIED: Match = { type: 'denied' };

export function compileHook(
  definition: HookDefinition & Partial<HookDescription>,
  compiler: Compiler,
  observer?: AdmissionObserver,
): Hook {
  const scope = compiler.scope([], false);
  const matcher = compiler.matcher(definition.match, 'nothing');
  const conditions = (definition.matchConditions ?? []).map(({ name, expression }) => ({
    name,
    expression: scope.compile('matchCondition', expression),
  }));
  const problem = conditions.find(({ expression }) => expression.problem)?.expression.problem;
  if (problem) throw new Error(`${definition.plugin} "${definition.name}": ${problem}`);

  const usesAuthorizer = conditions.some(({ expression }) => expression.usesAuthorizer);
  const description = extended(definition, {
    readsNamespace: matcher.readsNamespace || definition.readsNamespace === true,
    usesAuthorizer: usesAuthorizer || definition.usesAuthorizer === true,
    readsRequester:
      usesAuthorizer ||
      conditions.some(({ expression }) => expression.readsRequester) ||
      definition.readsRequester === true,
  });
  const matching: Matching = {
    description,
    matcher,
    conditions:
      conditions.length > 0 ? { conditions, scope, observe: observer?.matchConditions?.(description) } : undefined,
  };
  return {
    description,
    activity: observer?.activity?.(description),
    matcher,
    matchNow: (review) => matchOrFail(review, matching),
    match: (review) => runStep(review, () => matchOrFail(review, matching)),
  };
}

function matchOrFail(review: Review, matching: Matching): Match {
  try {
    return match(review, matching);
  } catch (thrown) {
    const message = describeFault(thrown);
    if (!(thrown instanceof NamespaceNotFound)) return fail(review, matching, internalError(message), message);
    // Upstream's failurePolicy does not soften this.
    const status = namespaceNotFound(review.request.namespace, thrown);
    return review.deny(status, { hook: matching.description, cause: 'error', message }) ? DENIED : SKIPPED;
  }
}

function match(review: Review, matching: Matching): Match {
  const { description: hook, matcher, conditions } = matching;
  const selection = matcher.select(review);
  if (!selection.hit) return skip(review, hook, selection.reason);
  if (selection.problem) return fail(review, matching, internalError(selection.problem), selection.problem);

  const request = review.requestIn(selection.version);
  const unmet = conditions && checkConditions(review, conditions, request, null);
  if (unmet?.error) return fail(review, matching, forbidden(request, unmet.message), unmet.message);
  if (unmet) return skip(review, hook, unmet.message);

  if (review.context.skipWebhooks && hook.runsIn === 'dispatcher') {
    review.defer(() => review.leaveOut(hook));
    return skip(review, hook, 'it matches, but webhooks are left out');
  }
  review.matched(hook);
  return { type: 'matched', request };
}

function skip(review: Review, hook: HookDescription, reason: string): Match {
  review.skipped(hook, reason);
  return SKIPPED;
}

function fail(review: Review, { description: hook }: Matching, status: Status, message: string): Match {
  if (hook.failurePolicy === 'Ignore') {
    review.ignore(hook, message);
    return SKIPPED;
  }
  return review.deny(status, { hook, cause: 'error', message }) ? DENIED : SKIPPED;
}
