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
}

const isWasmPolicy = (resource: Resource): resource is WasmPolicy =>
  resource.apiVersion === 'policies.kubewarden.io/v1' &&
  ['ClusterAdmissionPolicy', 'AdmissionPolicy'].includes(resource.kind);

export function wasmPoliciesOf({ resources }: { readonly resources: readonly Resource[] }): WasmPolicy[] {
  return resources.filter(isWasmPolicy);
}

/** `resolved` has one for each of `wasmPoliciesOf`, in its order. */
export function withWasmPolicies(configuration: Configuration, resolved: readonly WasmPolicy[]): Configuration {
  let next = 0;
  const resources = configuration.resources.map((each) =>
    isWasmPolicy(each) ? (resolved[next++] as WasmPolicy) : each,
  );
  return { ...configuration, resources };
}
