// Kyverno's kinds, as they are after decoding and defaults.
import type { ObjectMeta } from '@usher/api';
import type { MatchResources, NamedExpression } from '@usher/manifests';

export const GROUP = 'policies.kyverno.io';

export type { MatchResources as MatchConstraints, NamedExpression };

/** What every kind of policy has. */
export interface PolicySpec {
  matchConstraints?: MatchResources;
  matchConditions?: NamedExpression[];
  variables?: NamedExpression[];
  auditAnnotations?: { key: string; valueExpression: string }[];
  failurePolicy: 'Fail' | 'Ignore';
  webhookConfiguration?: { timeoutSeconds?: number };
  autogen?: { podControllers?: { controllers?: string[] } };
  evaluation: { admission: { enabled: boolean }; background: { enabled: boolean }; mode: string };
}

export interface Validation {
  expression: string;
  message?: string;
  messageExpression?: string;
}

export interface ValidatingSpec extends PolicySpec {
  validations?: Validation[];
  validationActions: ('Deny' | 'Warn' | 'Audit')[];
}

export interface Mutation {
  patchType: string;
  applyConfiguration?: { expression: string };
  jsonPatch?: { expression: string };
}

export interface MutatingSpec extends PolicySpec {
  mutations?: Mutation[];
  evaluation: PolicySpec['evaluation'] & { useServerSideApply?: boolean; mutateExisting?: { enabled?: boolean } };
  targetMatchConstraints?: { resourceRules?: unknown[]; expression?: string };
}

export interface ExceptionSpec {
  policyRefs?: { name: string; kind: string }[];
  matchConditions?: NamedExpression[];
  images?: string[];
  allowedValues?: string[];
  expiresAt?: string;
  reportResult: 'skip' | 'pass';
}

export interface KyvernoResource<Spec> {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec: Spec;
}

export type Policy = KyvernoResource<PolicySpec>;
export type ValidatingPolicy = KyvernoResource<ValidatingSpec>;
export type MutatingPolicy = KyvernoResource<MutatingSpec>;
export type PolicyException = KyvernoResource<ExceptionSpec>;
