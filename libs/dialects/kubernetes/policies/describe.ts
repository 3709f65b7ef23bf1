import { definedBy, type BindingDescription, type HookDefinition, type MatchCriteria } from '@usher/admission';
import { addToGroup } from '@usher/basics';
import type { Resource } from '@usher/manifests';
import { ofKind, type AdmissionPolicy, type AdmissionPolicyBinding } from '../resources.ts';

export interface WithBindings<P extends AdmissionPolicy> {
  readonly policy: P;
  readonly bindings: readonly AdmissionPolicyBinding[];
}

export const EVERYTHING: MatchCriteria = {
  resourceRules: [{ operations: ['*'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], scope: '*' }],
};

/** Bindings find their policy within their own tier, so a stored object can neither replace nor bind one from a file. */
export function withBindings<P extends AdmissionPolicy>(
  resources: readonly Resource[],
  kind: P['kind'],
): WithBindings<P>[] {
  const tiers = new Map<unknown, Map<string, AdmissionPolicyBinding[]>>();
  for (const binding of ofKind(resources, `${kind as AdmissionPolicy['kind']}Binding` as const)) {
    const groups = tiers.get(binding.tier) ?? new Map<string, AdmissionPolicyBinding[]>();
    if (groups.size === 0) tiers.set(binding.tier, groups);
    // A stored object may be broken in any way.
    const name = binding.spec?.policyName;
    addToGroup(groups, name, binding);
  }
  const policies = ofKind(resources, kind) as AdmissionPolicy[] as P[];
  return policies.map((policy) => ({ policy, bindings: tiers.get(policy.tier)?.get(policy.metadata.name) ?? [] }));
}

export function describeBinding({ metadata: { name }, spec }: AdmissionPolicyBinding): BindingDescription {
  const match = spec.matchResources;
  const validationActions = 'validationActions' in spec ? spec.validationActions : undefined;
  return { name, ...(match && { match }), ...(validationActions && { validationActions }) };
}

/** A stored object may lack any part. One without rules might have meant any request. */
export function describePolicy({ policy, bindings }: WithBindings<AdmissionPolicy>): HookDefinition {
  const { kind, metadata, spec } = policy;
  const described = bindings.map(describeBinding);
  const failurePolicy = spec?.failurePolicy === 'Ignore' ? 'Ignore' : 'Fail';
  const canDeny = described.some(({ validationActions }) => validationActions?.includes('Deny') ?? true);
  return {
    plugin: kind,
    name: metadata.name,
    ...definedBy(policy),
    phase: kind === 'MutatingAdmissionPolicy' ? 'mutate' : 'validate',
    failurePolicy,
    failsClosed: canDeny && failurePolicy === 'Fail',
    match: spec?.matchConstraints?.resourceRules?.length ? spec.matchConstraints : EVERYTHING,
    ...(spec?.matchConditions && { matchConditions: spec.matchConditions }),
    bindings: described,
    ...(kind === 'MutatingAdmissionPolicy'
      ? { reinvocationPolicy: spec?.reinvocationPolicy }
      : { messages: spec?.validations?.map((each) => each.message || each.messageExpression || each.expression) }),
  };
}

/** A hook that stands for every policy that a cluster might store. */
export function anyStoredPolicy(phase: HookDefinition['phase']): HookDefinition {
  const kind = phase === 'mutate' ? 'MutatingAdmissionPolicy' : 'ValidatingAdmissionPolicy';
  const source = { kind, metadata: { name: '*' } };
  const anything = { match: EVERYTHING, failurePolicy: 'Fail', failsClosed: true, mayAuthorize: true } as const;
  return { plugin: kind, name: '*', source, phase, tier: 'api', ...anything };
}
