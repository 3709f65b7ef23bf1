// Kubernetes' resources in their defaulted forms.
import { addToGroup, perObject } from '@usher/basics';
import type { LabelSelector } from '@usher/api';
import type {
  AuditAnnotation,
  FailurePolicy,
  MatchPolicy,
  MatchResources,
  Mutation,
  NamedExpression,
  ParamKind,
  ReinvocationPolicy,
  Resource,
  Rule,
  SideEffects,
  Validation,
  ValidationAction,
} from '@usher/manifests';

export const ADMISSION_API_VERSION = 'admissionregistration.k8s.io/v1';

/** kube-apiserver's admission plugins that load manifests. */
export const PLUGINS = [
  'MutatingAdmissionPolicy',
  'MutatingAdmissionWebhook',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionWebhook',
] as const;

export interface ParamRef {
  name?: string;
  namespace?: string;
  selector?: LabelSelector;
  parameterNotFoundAction: 'Allow' | 'Deny';
}

interface AdmissionResource<Kind extends string> extends Resource {
  apiVersion: 'admissionregistration.k8s.io/v1';
  kind: Kind;
}

export interface PolicySpec {
  /** Never in a static manifest. */
  paramKind?: ParamKind;
  matchConstraints: MatchResources;
  matchConditions?: NamedExpression[];
  variables?: NamedExpression[];
  failurePolicy: FailurePolicy;
}

export interface BindingSpec {
  policyName: string;
  /** Never in a static manifest. */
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
  clientConfig: {
    url?: string;
    service?: { namespace: string; name: string; path?: string; port?: number };
    caBundle?: string;
  };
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

export type AdmissionPolicy = ValidatingAdmissionPolicy | MutatingAdmissionPolicy;
export type AdmissionPolicyBinding = ValidatingAdmissionPolicyBinding | MutatingAdmissionPolicyBinding;
export type WebhookConfiguration = ValidatingWebhookConfiguration | MutatingWebhookConfiguration;

type OwnResource = AdmissionPolicy | AdmissionPolicyBinding | WebhookConfiguration;

export function ofKind<Name extends OwnResource['kind']>(
  resources: readonly Resource[],
  name: Name,
): Extract<OwnResource, { kind: Name }>[] {
  return [...(byKind(resources).get(name) ?? [])] as Extract<OwnResource, { kind: Name }>[];
}

const byKind = perObject((resources: readonly Resource[]) => {
  const lists = new Map<string, Resource[]>();
  for (const each of resources) {
    if (each.apiVersion === ADMISSION_API_VERSION) addToGroup(lists, each.kind, each);
  }
  return lists;
});
