import type { LabelSelector } from '@usher/api';
import type {
  AdmissionPolicy,
  AdmissionPolicyBinding,
  Configuration,
  MatchPolicy,
  MatchResources,
  NamedExpression,
  PolicySet,
  Rule,
  WasmPolicy,
  WebhookConfiguration,
} from '@usher/manifests';

/** A half of the chain, named as its route. */
export type Phase = 'mutate' | 'validate';

export const NAME_LABEL = 'kubernetes.io/metadata.name';

/** What a policy or a webhook asks of the registration. */
export interface Hook {
  readonly kind: string;
  readonly name: string;
  readonly phase: Phase;
  readonly tier: 'static' | 'api';
  readonly rules: readonly Rule[];
  readonly matchPolicy: MatchPolicy;
  /** It runs for what any one of these selects: a policy has one for each binding. */
  readonly selections: readonly Selection[];
  readonly matchConditions?: readonly NamedExpression[] | undefined;
  /** Whether a request must be refused when the hook cannot be asked. */
  readonly failsClosed: boolean;
  readonly reinvoked?: boolean;
  readonly hasSideEffects?: boolean;
  /** For those that run outside the evaluator. */
  readonly call?: { readonly stage: 'wasm' | 'webhook'; readonly timeoutSeconds: number };
}

/** All of these selectors hold. */
export interface Selection {
  readonly namespaceSelectors: readonly (LabelSelector | undefined)[];
  readonly objectSelectors: readonly (LabelSelector | undefined)[];
}

type Selectors = Partial<Pick<MatchResources, 'namespaceSelector' | 'objectSelector'>> | undefined;

const EVERYTHING: Rule = { operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], scope: '*' };

function selectionOf(...all: Selectors[]): Selection {
  return {
    namespaceSelectors: all.map((each) => each?.namespaceSelector),
    objectSelectors: all.map((each) => each?.objectSelector),
  };
}

/** Every hook that can run. An API tier that is not loaded counts as a hook on everything, in each half. */
export function hooksOf(configuration: Configuration): Hook[] {
  const { api, wasmPolicies, mutatingWebhooks, validatingWebhooks } = configuration;
  return [
    ...policyHooks(configuration, 'static'),
    ...wasmPolicies.map(wasmHook),
    ...[...mutatingWebhooks, ...validatingWebhooks].flatMap(webhookHooks),
    ...(api?.state === 'loaded' ? policyHooks(api, 'api') : []),
    ...(api?.state === 'unloaded' ? [anyStoredPolicy('mutate'), anyStoredPolicy('validate')] : []),
  ];
}

function anyStoredPolicy(phase: Phase): Hook {
  return {
    kind: phase === 'mutate' ? 'MutatingAdmissionPolicy' : 'ValidatingAdmissionPolicy',
    name: '*',
    phase,
    tier: 'api',
    rules: [EVERYTHING],
    matchPolicy: 'Equivalent',
    selections: [selectionOf()],
    failsClosed: true,
  };
}

function policyHooks(set: PolicySet, tier: Hook['tier']): Hook[] {
  return [
    ...boundHooks(set.mutatingPolicies, set.mutatingBindings, { phase: 'mutate', tier }),
    ...boundHooks(set.validatingPolicies, set.validatingBindings, { phase: 'validate', tier }),
  ];
}

/** A stored object may lack any part. */
function boundHooks(
  policies: AdmissionPolicy[],
  bindings: AdmissionPolicyBinding[],
  place: Pick<Hook, 'phase' | 'tier'>,
): Hook[] {
  const byPolicy = new Map<string, AdmissionPolicyBinding['spec'][]>(policies.map((each) => [each.metadata.name, []]));
  for (const { spec } of bindings) byPolicy.get(spec?.policyName)?.push(spec);

  return policies.flatMap(({ kind, metadata: { name }, spec }): Hook[] => {
    const bound = byPolicy.get(name) ?? [];
    const match = spec?.matchConstraints;
    if (bound.length === 0 || !match?.resourceRules) return [];
    const canDeny = bound.some((each) => !('validationActions' in each) || each.validationActions.includes('Deny'));
    const hook: Hook = {
      ...place,
      kind,
      name,
      rules: match.resourceRules.map(({ resourceNames: _, ...rule }) => rule),
      matchPolicy: match.matchPolicy,
      selections: bound.map(({ matchResources }) => selectionOf(match, matchResources)),
      matchConditions: spec.matchConditions,
      failsClosed: canDeny && spec.failurePolicy === 'Fail',
      reinvoked: 'reinvocationPolicy' in spec && spec.reinvocationPolicy === 'IfNeeded',
    };
    return [hook];
  });
}

function wasmHook({ kind, metadata: { name, namespace }, spec }: WasmPolicy): Hook {
  const confined = namespace ? { namespaceSelector: { matchLabels: { [NAME_LABEL]: namespace } } } : undefined;
  return {
    kind,
    name: namespace ? `${namespace}/${name}` : name,
    phase: spec.mutating ? 'mutate' : 'validate',
    tier: 'static',
    rules: confined
      ? spec.rules.filter(({ scope }) => scope !== 'Cluster').map((rule) => ({ ...rule, scope: 'Namespaced' }))
      : spec.rules,
    matchPolicy: spec.matchPolicy,
    selections: [selectionOf(spec, confined)],
    matchConditions: spec.matchConditions,
    failsClosed: spec.mode === 'protect' && spec.failurePolicy === 'Fail',
    hasSideEffects: spec.sideEffects !== 'None',
    call: { stage: 'wasm', timeoutSeconds: spec.timeoutSeconds },
  };
}

function webhookHooks({ kind, metadata, webhooks = [] }: WebhookConfiguration): Hook[] {
  return webhooks.map((webhook) => ({
    kind,
    name: `${metadata.name}/${webhook.name}`,
    phase: kind === 'MutatingWebhookConfiguration' ? 'mutate' : 'validate',
    tier: 'static',
    rules: webhook.rules ?? [],
    matchPolicy: webhook.matchPolicy,
    selections: [selectionOf(webhook)],
    matchConditions: webhook.matchConditions,
    failsClosed: webhook.failurePolicy === 'Fail',
    reinvoked: 'reinvocationPolicy' in webhook && webhook.reinvocationPolicy === 'IfNeeded',
    hasSideEffects: webhook.sideEffects !== 'None',
    call: { stage: 'webhook', timeoutSeconds: webhook.timeoutSeconds },
  }));
}
