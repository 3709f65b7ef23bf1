import type { LabelSelector } from '@usher/api';

export type Plugin =
  | 'MutatingAdmissionPolicy'
  | 'MutatingWasmPolicy'
  | 'MutatingAdmissionWebhook'
  | 'ValidatingAdmissionPolicy'
  | 'ValidatingWasmPolicy'
  | 'ValidatingAdmissionWebhook';

export type Tier = 'static' | 'api';
export type FailurePolicy = 'Fail' | 'Ignore';
export type ValidationAction = 'Deny' | 'Warn' | 'Audit';

export interface Rule {
  readonly operations?: readonly string[];
  readonly apiGroups?: readonly string[];
  readonly apiVersions?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly scope?: string;
}

/** Upstream's MatchResources. A hook with no rules matches nothing; a binding with none matches all. */
export interface MatchCriteria {
  readonly resourceRules?: readonly Rule[];
  readonly excludeResourceRules?: readonly Rule[];
  readonly namespaceSelector?: LabelSelector;
  readonly objectSelector?: LabelSelector;
  /** `Equivalent` when absent. */
  readonly matchPolicy?: 'Exact' | 'Equivalent';
}

export interface MatchCondition {
  readonly name: string;
  readonly expression: string;
}

export interface BindingDescription {
  readonly name: string;
  readonly match?: MatchCriteria;
  readonly validationActions?: readonly ValidationAction[];
}

/** What a stage says about one of its hooks: a CEL policy, a Wasm policy or a webhook. */
export interface HookDefinition {
  readonly plugin: Plugin;
  readonly name: string;
  /** The name of a webhook's configuration. */
  readonly configuration?: string;
  readonly tier: Tier;
  readonly failurePolicy: FailurePolicy;
  readonly match: MatchCriteria;
  readonly matchConditions?: readonly MatchCondition[];
  /** Mutating hooks only. `Never` when absent. */
  readonly reinvocationPolicy?: 'Never' | 'IfNeeded';
  readonly timeoutSeconds?: number;
}

/** A loaded hook, as plain JSON. */
export interface HookDescription extends HookDefinition {
  /** CEL policies only. A policy with an empty list never runs. */
  readonly bindings?: readonly BindingDescription[];
  /** The expressions of a validating CEL policy, in order. */
  readonly validations?: readonly string[];
  /** Whether a verdict can depend on more of a namespace than its name. */
  readonly readsNamespace: boolean;
  readonly usesAuthorizer: boolean;
  /** Why an API-based policy cannot be evaluated. */
  readonly problem?: string;
}
