import type { KubeObject } from '@usher/api';
import type {
  AuthorizationConfiguration,
  AuthorizationPolicy,
  MutatingAdmissionPolicy,
  MutatingAdmissionPolicyBinding,
  MutatingWebhookConfiguration,
  ParamKind,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
  ValidatingWebhookConfiguration,
  WasmPolicy,
} from './resources.ts';

export const STATIC_SUFFIX = '.static.k8s.io';

export const PLUGINS = [
  'MutatingAdmissionPolicy',
  'MutatingAdmissionWebhook',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionWebhook',
] as const;

export type PluginName = (typeof PLUGINS)[number];
export type WebhookPluginName = 'MutatingAdmissionWebhook' | 'ValidatingAdmissionWebhook';

/** Each list is sorted by name, bytewise. */
export interface PolicySet {
  validatingPolicies: ValidatingAdmissionPolicy[];
  validatingBindings: ValidatingAdmissionPolicyBinding[];
  mutatingPolicies: MutatingAdmissionPolicy[];
  mutatingBindings: MutatingAdmissionPolicyBinding[];
}

/** Every object of one `paramKind`, or why they cannot be had (an unknown kind, a Secret, a refused list). */
export type Parameters = ParamKind & ({ namespaced: boolean; objects: KubeObject[] } | { error: string });

/** What the cluster stores. A tier that has never loaded is not an empty one: it might hold anything. */
export type ApiTier = { state: 'unloaded' } | ({ state: 'loaded'; parameters: Parameters[] } & PolicySet);

/** Everything in the files that decides an answer, as plain JSON. It names no manifest file. */
export interface Configuration extends PolicySet {
  validatingWebhooks: ValidatingWebhookConfiguration[];
  mutatingWebhooks: MutatingWebhookConfiguration[];
  /** Sorted by name, then namespace. */
  wasmPolicies: WasmPolicy[];
  authorizationPolicies: AuthorizationPolicy[];
  authorization?: AuthorizationConfiguration;
  /** Upstream's hash for each plugin that has a directory: empty when that holds no file. */
  hashes: Partial<Record<PluginName, string>>;
  /** Upstream's hash of the AuthorizationConfiguration file. */
  authorizationHash?: string;
  kubeConfigFiles: Partial<Record<WebhookPluginName, string>>;
  /** Absent without `--api-policies`. */
  api?: ApiTier;
}

export function emptyConfiguration(): Configuration {
  return {
    validatingPolicies: [],
    validatingBindings: [],
    mutatingPolicies: [],
    mutatingBindings: [],
    validatingWebhooks: [],
    mutatingWebhooks: [],
    wasmPolicies: [],
    authorizationPolicies: [],
    hashes: {},
    kubeConfigFiles: {},
  };
}
