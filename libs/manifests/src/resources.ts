// The resources in their defaulted forms. As in Go's JSON, an optional string or list is absent rather than empty.
import type { JsonObject } from '@usher/json';
import type { LabelSelector, ObjectMeta, Operation } from '@usher/api';

export type FailurePolicy = 'Fail' | 'Ignore';
export type MatchPolicy = 'Exact' | 'Equivalent';
export type ReinvocationPolicy = 'Never' | 'IfNeeded';
export type ValidationAction = 'Deny' | 'Warn' | 'Audit';
export type SideEffects = 'None' | 'NoneOnDryRun';

export interface Rule {
  operations: (Operation | '*')[];
  apiGroups: string[];
  apiVersions: string[];
  resources: string[];
  scope: 'Cluster' | 'Namespaced' | '*';
}

export interface NamedRule extends Rule {
  resourceNames?: string[];
}

export interface MatchResources {
  namespaceSelector: LabelSelector;
  objectSelector: LabelSelector;
  /** Always present in a policy's `matchConstraints`. */
  resourceRules?: NamedRule[];
  excludeResourceRules?: NamedRule[];
  matchPolicy: MatchPolicy;
}

export interface NamedExpression {
  name: string;
  expression: string;
}

export interface ParamKind {
  apiVersion: string;
  kind: string;
}

export interface ParamRef {
  name?: string;
  namespace?: string;
  selector?: LabelSelector;
  parameterNotFoundAction: 'Allow' | 'Deny';
}

export interface Validation {
  expression: string;
  message?: string;
  messageExpression?: string;
  reason?: 'Unauthorized' | 'Forbidden' | 'Invalid' | 'RequestEntityTooLarge';
}

export interface AuditAnnotation {
  key: string;
  valueExpression: string;
}

export type Mutation =
  | { patchType: 'ApplyConfiguration'; applyConfiguration: { expression: string } }
  | { patchType: 'JSONPatch'; jsonPatch: { expression: string } };

interface AdmissionResource<Kind extends string> {
  apiVersion: 'admissionregistration.k8s.io/v1';
  kind: Kind;
  metadata: ObjectMeta;
}

export interface PolicySpec {
  /** Only in the API tier. */
  paramKind?: ParamKind;
  matchConstraints: MatchResources;
  matchConditions?: NamedExpression[];
  variables?: NamedExpression[];
  failurePolicy: FailurePolicy;
}

export interface BindingSpec {
  policyName: string;
  /** Only in the API tier. */
  paramRef?: ParamRef;
  matchResources?: MatchResources;
}

export interface ValidatingAdmissionPolicy extends AdmissionResource<'ValidatingAdmissionPolicy'> {
  spec: PolicySpec & { validations?: Validation[]; auditAnnotations?: AuditAnnotation[] };
}

export interface ValidatingAdmissionPolicyBinding extends AdmissionResource<'ValidatingAdmissionPolicyBinding'> {
  spec: BindingSpec & { validationActions: ValidationAction[] };
}

export interface MutatingAdmissionPolicy extends AdmissionResource<'MutatingAdmissionPolicy'> {
  spec: PolicySpec & { mutations: Mutation[]; reinvocationPolicy: ReinvocationPolicy };
}

export interface MutatingAdmissionPolicyBinding extends AdmissionResource<'MutatingAdmissionPolicyBinding'> {
  spec: BindingSpec;
}

export interface ValidatingWebhook {
  name: string;
  /** `caBundle` is base64, as in the manifest. */
  clientConfig: { url: string; caBundle?: string };
  rules?: Rule[];
  failurePolicy: FailurePolicy;
  matchPolicy: MatchPolicy;
  namespaceSelector: LabelSelector;
  objectSelector: LabelSelector;
  sideEffects: SideEffects;
  timeoutSeconds: number;
  admissionReviewVersions: string[];
  matchConditions?: NamedExpression[];
}

export interface MutatingWebhook extends ValidatingWebhook {
  reinvocationPolicy: ReinvocationPolicy;
}

export interface ValidatingWebhookConfiguration extends AdmissionResource<'ValidatingWebhookConfiguration'> {
  webhooks?: ValidatingWebhook[];
}

export interface MutatingWebhookConfiguration extends AdmissionResource<'MutatingWebhookConfiguration'> {
  webhooks?: MutatingWebhook[];
}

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
export interface WasmPolicy {
  apiVersion: 'policies.kubewarden.io/v1';
  kind: 'ClusterAdmissionPolicy' | 'AdmissionPolicy';
  metadata: ObjectMeta;
  spec: WasmPolicySpec;
  /** `sha256:<hex>` of the module's bytes. The loader leaves it out; resolving the module sets it. */
  moduleDigest?: string;
}

export interface AuthorizationPolicy {
  apiVersion: 'usher/v1';
  kind: 'AuthorizationPolicy';
  metadata: ObjectMeta;
  spec: { matchConditions: NamedExpression[]; decision: 'Allow' | 'Deny'; reason?: string };
}

/** Upstream's `webhook` stanza, with durations in milliseconds. */
export interface WebhookAuthorizerConfiguration {
  timeoutMs: number;
  authorizedTtlMs: number;
  unauthorizedTtlMs: number;
  cacheAuthorizedRequests: boolean;
  cacheUnauthorizedRequests: boolean;
  subjectAccessReviewVersion: 'v1' | 'v1beta1';
  failurePolicy: 'NoOpinion' | 'Deny';
  /** An absolute path. Only the dispatcher opens it. */
  kubeConfigFile: string;
  matchConditions: { expression: string }[];
}

/** Only webhooks: the loader refuses the types that only kube-apiserver can run. */
export interface AuthorizationConfiguration {
  authorizers: { name: string; webhook: WebhookAuthorizerConfiguration }[];
}

export type AdmissionPolicy = ValidatingAdmissionPolicy | MutatingAdmissionPolicy;
export type AdmissionPolicyBinding = ValidatingAdmissionPolicyBinding | MutatingAdmissionPolicyBinding;
export type WebhookConfiguration = ValidatingWebhookConfiguration | MutatingWebhookConfiguration;
export type Resource =
  AdmissionPolicy | AdmissionPolicyBinding | WebhookConfiguration | WasmPolicy | AuthorizationPolicy;
