// The parts that resources of several formats share, in their defaulted forms. As in Go's JSON, an optional string or list is absent rather than empty.
import type { LabelSelector, ObjectMeta, Operation } from '@usher/api';

/** Where a resource comes from, in running order: `--manifests`, `--policies`, `--api-policies`. */
export const TIERS = ['static', 'repository', 'api'] as const;

export type Tier = (typeof TIERS)[number];

export interface Resource {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  /** Absent for a static manifest. */
  tier?: Exclude<Tier, 'static'>;
}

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

const compare = (one = '', other = ''): number => (one < other ? -1 : one === other ? 0 : 1);

/** Valid names are ASCII, where JavaScript's order is bytewise. */
export function compareResources(left: Resource, right: Resource): number {
  if (left.tier !== right.tier) return TIERS.indexOf(left.tier ?? 'static') - TIERS.indexOf(right.tier ?? 'static');
  return (
    compare(left.metadata.name, right.metadata.name) ||
    compare(left.metadata.namespace, right.metadata.namespace) ||
    compare(left.kind, right.kind)
  );
}
