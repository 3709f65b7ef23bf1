import { fullName, type HookDefinition, type MatchCondition, type MatchCriteria } from '@usher/admission';
import type { LabelSelector } from '@usher/api';
import { possibleHooks } from '@usher/dialects';
import type { Configuration, MatchPolicy, Rule, Tier } from '@usher/manifests';

/** A half of the chain, named as its route. */
export type Phase = 'mutate' | 'validate';

export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** What a policy or a webhook asks of the registration. */
export interface Hook {
  readonly kind: string;
  readonly name: string;
  readonly phase: Phase;
  readonly tier: Tier;
  readonly rules: readonly Rule[];
  readonly matchPolicy: MatchPolicy;
  /** It runs for what any one of these selects: a policy has one for each binding. */
  readonly selections: readonly Selection[];
  readonly matchConditions?: readonly MatchCondition[] | undefined;
  /** Whether a request must be refused when the hook cannot be asked. */
  readonly failsClosed: boolean;
  readonly reinvoked?: boolean;
  readonly hasSideEffects?: boolean;
  /** For those that run outside the evaluator. */
  readonly call?: { readonly stage: 'sandbox' | 'dispatcher'; readonly timeoutSeconds: number };
}

/** All of these selectors hold. */
export interface Selection {
  readonly namespaceSelectors: readonly (LabelSelector | undefined)[];
  readonly objectSelectors: readonly (LabelSelector | undefined)[];
}

function selectionOf(...all: (MatchCriteria | undefined)[]): Selection {
  return {
    namespaceSelectors: all.map((each) => each?.namespaceSelector),
    objectSelectors: all.map((each) => each?.objectSelector),
  };
}

function registrationOf(hook: HookDefinition): Hook {
  const {
    source,
    phase,
    tier,
    match,
    bindings,
    matchConditions,
    failsClosed,
    hasSideEffects,
    runsIn,
    timeoutSeconds = 0,
  } = hook;
  const rules = (match.resourceRules ?? []).map(
    ({ resourceNames: _, ...rule }) => ({ ...rule, scope: rule.scope ?? '*' }) as Rule,
  );
  return {
    kind: source.kind,
    name: fullName(hook),
    phase,
    tier,
    rules,
    matchPolicy: match.matchPolicy ?? 'Equivalent',
    selections: bindings?.map((binding) => selectionOf(match, binding.match)) ?? [selectionOf(match)],
    matchConditions,
    failsClosed,
    reinvoked: hook.reinvocationPolicy === 'IfNeeded',
    hasSideEffects,
    call: runsIn && { stage: runsIn, timeoutSeconds },
  };
}

/** Every hook that can run for a request. */
export function hooksOf(configuration: Configuration): Hook[] {
  return possibleHooks(configuration)
    .filter(({ bindings, onlyIn }) => bindings?.length !== 0 && onlyIn !== 'background')
    .map(registrationOf);
}
