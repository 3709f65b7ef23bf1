import type { LabelSelector } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type {
  Configuration,
  FailurePolicy,
  MatchPolicy,
  NamedExpression,
  Resource,
  Rule,
  SideEffects,
} from '@usher/manifests';

export interface WasmPolicySpec {
  module: string;
  rules: Rule[];
  mutating: boolean;
  settings: JsonObject;
  mode: 'protect' | 'monitor';
  failurePolicy: FailurePolicy;
  matchPolicy: MatchPolicy;
  matchConditions?: NamedExpression[];
  objectSelector: LabelSelector;
  /** Empty for an AdmissionPolicy, which matches only `metadata.namespace`. */
  namespaceSelector: LabelSelector;
  /** Only in a ClusterAdmissionPolicy. */
  backgroundAudit?: false;
  contextAwareResources?: { apiVersion: string; kind: string }[];
  sideEffects: SideEffects;
  timeoutSeconds: number;
  /** Absent means the sandbox's own default. */
  timeoutEvalSeconds?: number;
  message?: string;
}

/** Kubewarden's two kinds. An AdmissionPolicy always has `metadata.namespace`. */
export interface WasmPolicy extends Resource {
  apiVersion: 'policies.kubewarden.io/v1';
  kind: 'ClusterAdmissionPolicy' | 'AdmissionPolicy';
  spec: WasmPolicySpec;
  /** `sha256:<hex>` of the module's bytes. The loader leaves it out; resolving the module sets it. */
  moduleDigest?: string;
  /** Set if it is no resource of its own, but stands for a member of a group. */
  member?: { group: WasmPolicyGroup; name: string };
}

export type GroupMember = Pick<WasmPolicySpec, 'module' | 'settings' | 'timeoutEvalSeconds' | 'contextAwareResources'> &
  Pick<WasmPolicy, 'moduleDigest'>;

export interface WasmPolicyGroup extends Resource {
  apiVersion: 'policies.kubewarden.io/v1';
  kind: 'ClusterAdmissionPolicyGroup' | 'AdmissionPolicyGroup';
  spec: Omit<WasmPolicySpec, keyof GroupMember | 'mutating'> & {
    policies: Record<string, GroupMember>;
    expression: string;
    message: string;
  };
}

/** What makes one hook. */
export type WasmResource = WasmPolicy | WasmPolicyGroup;

const isWasmResource = (resource: Resource): resource is WasmResource =>
  resource.apiVersion === 'policies.kubewarden.io/v1';

export const isGroup = (resource: WasmResource): resource is WasmPolicyGroup => resource.kind.endsWith('Group');

export const wasmResourcesOf = (resources: readonly Resource[]): WasmResource[] => resources.filter(isWasmResource);

/** Each as a policy named `GROUP:MEMBER`, which no resource can be. */
export function membersOf(group: WasmPolicyGroup): (WasmPolicy & Required<Pick<WasmPolicy, 'member'>>)[] {
  const { policies, expression: _expression, message: _message, ...shared } = group.spec;
  return Object.entries(policies).map(([name, { moduleDigest, ...own }]) => ({
    apiVersion: group.apiVersion,
    kind: group.kind === 'AdmissionPolicyGroup' ? 'AdmissionPolicy' : 'ClusterAdmissionPolicy',
    metadata: { ...group.metadata, name: `${group.metadata.name}:${name}` },
    spec: { ...shared, ...own, mutating: false },
    ...(moduleDigest && { moduleDigest }),
    member: { group, name },
  }));
}

/** Everything that has a module: the policies, and the members of the groups. */
export function wasmPoliciesOf({ resources }: { readonly resources: readonly Resource[] }): WasmPolicy[] {
  return wasmResourcesOf(resources).flatMap((each): WasmPolicy[] => (isGroup(each) ? membersOf(each) : [each]));
}

/** The resource that holds a policy's `module` and `settings`, and the path of their mapping. */
export function placeOf(policy: WasmPolicy): [Resource, string[]] {
  return policy.member ? [policy.member.group, ['spec', 'policies', policy.member.name]] : [policy, ['spec']];
}

/** `resolved` has one for each of `wasmPoliciesOf`, in its order. */
export function withWasmPolicies(configuration: Configuration, resolved: readonly WasmPolicy[]): Configuration {
  let next = 0;
  const resources = configuration.resources.map((each) => {
    if (!isWasmResource(each)) return each;
    if (!isGroup(each)) return resolved[next++] as WasmPolicy;
    const members = Object.entries(each.spec.policies).map(([name, member]) => {
      const { spec, moduleDigest } = resolved[next++] as WasmPolicy;
      return [name, { ...member, module: spec.module, moduleDigest }];
    });
    return { ...each, spec: { ...each.spec, policies: Object.fromEntries(members) } };
  });
  return { ...configuration, resources };
}
