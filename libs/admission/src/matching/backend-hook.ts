import type { Status } from '@usher/api';
import type { Compiler } from '../expressions/compiler.ts';
import { checkConditions, type Conditions } from '../expressions/conditions.ts';
import type { HookDefinition, HookDescription } from '../hooks.ts';
import { NamespaceNotFound } from '../lookups.ts';
import type { AdmissionObserver, HookActivity } from '../ports.ts';
import type { ReviewState } from '../review-state.ts';
import type { Hook, Match } from '../stage.ts';
import { describeFault, forbidden, internalError, namespaceNotFound } from '../statuses.ts';
import { runStep } from '../steps.ts';
import { traceIgnored, traceMatched, traceSkipped } from '../tracing.ts';
import type { Matcher } from './matcher.ts';

interface Backend {
  readonly description: HookDescription;
  readonly matcher: Matcher;
  readonly conditions: Conditions | undefined;
  readonly activity: HookActivity | undefined;
}

const SKIPPED: Match = { type: 'skipped' };
const DENIED: Match = { type: 'denied' };

/** The matcher of a hook that runs outside the evaluator: a webhook or a Wasm policy. */
export function compileBackendHook(definition: HookDefinition, compiler: Compiler, observer?: AdmissionObserver): Hook {
  const scope = compiler.scope([], false);
  const matcher = compiler.matcher(definition.match, 'nothing');
  const conditions = (definition.matchConditions ?? []).map(({ name, expression }) => ({
    name,
    expression: scope.compile('matchCondition', expression),
  }));
  const problem = conditions.find(({ expression }) => expression.problem)?.expression.problem;
  if (problem) throw new Error(`${definition.plugin} "${definition.name}": ${problem}`);

  const usesAuthorizer = conditions.some(({ expression }) => expression.usesAuthorizer);
  const description = { ...definition, readsNamespace: matcher.readsNamespace, usesAuthorizer };
  const backend: Backend = {
    description,
    matcher,
    activity: observer?.activity?.(description),
    conditions:
      conditions.length > 0 ? { conditions, scope, observe: observer?.matchConditions?.(description) } : undefined,
  };
  return {
    description,
    match(review) {
      const state = review as ReviewState;
      return runStep(state, () => matchOrFail(state, backend));
    },
  };
}

function matchOrFail(review: ReviewState, backend: Backend): Match {
  try {
    return match(review, backend);
  } catch (thrown) {
    const message = describeFault(thrown);
    if (!(thrown instanceof NamespaceNotFound)) return fail(review, backend, internalError(message), message);
    // Upstream's failurePolicy does not soften this.
    const status = namespaceNotFound(review.request.namespace, thrown);
    review.deny(status, { hook: backend.description, cause: 'error', message });
    return DENIED;
  }
}

function match(review: ReviewState, backend: Backend): Match {
  const { description: hook, matcher, conditions } = backend;
  const selection = matcher.select(review);
  if (!selection.hit) return skip(review, hook, selection.reason);
  if (selection.problem) return fail(review, backend, internalError(selection.problem), selection.problem);

  const request = review.requestIn(selection.version);
  const unmet = conditions && checkConditions(review, conditions, request, null);
  if (unmet?.error) return fail(review, backend, forbidden(request, unmet.message), unmet.message);
  if (unmet) return skip(review, hook, unmet.message);

  if (review.context.skipWebhooks && hook.plugin.endsWith('Webhook')) {
    review.leaveOut(hook);
    return skip(review, hook, 'it matches, but webhooks are left out');
  }
  traceMatched(review, hook, undefined);
  review.countMatch(backend.activity);
  return { type: 'matched', request };
}

function skip(review: ReviewState, hook: HookDescription, reason: string): Match {
  traceSkipped(review, hook, undefined, reason);
  return SKIPPED;
}

function fail(review: ReviewState, { description: hook }: Backend, status: Status, message: string): Match {
  if (hook.failurePolicy === 'Ignore') {
    traceIgnored(review, hook, undefined, message);
    return SKIPPED;
  }
  review.deny(status, { hook, cause: 'error', message });
  return DENIED;
}
