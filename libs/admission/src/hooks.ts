import type { LabelSelector, ObjectMeta } from '@usher/api';
import type { Resource, Tier } from '@usher/manifests';

export type Plugin = string;
export type { Tier };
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

/** A half of the chain, named as its route. */
export type Half = 'mutate' | 'validate';

/** What a dialect says about one of its hooks without compiling it. Plain JSON. */
export interface HookDefinition {
  /** The sort of hook, as people know it: a policy's kind, or kube-apiserver's plugin. */
  readonly plugin: Plugin;
  /** As its denials give it, and as an exception names it. */
  readonly name: string;
  /** What its denials call it, if that is less than `name`. An exception may give either. */
  readonly shortName?: string;
  /** The name of a webhook's configuration. */
  readonly configuration?: string;
  /** The resource that defines it. */
  readonly source: Source;
  /** Another resource that holds its logic, for people to read beside it. */
  readonly template?: Source;
  readonly phase: Half;
  readonly tier: Tier;
  readonly failurePolicy: FailurePolicy;
  /** Whether a request must be refused while Usher cannot be asked: it can deny, and does not fail open. */
  readonly failsClosed: boolean;
  /** Must cover every request that the hook can act on, since the index and the registration are made from it. */
  readonly match: MatchCriteria;
  readonly matchConditions?: readonly MatchCondition[];
  /** With these, the hook runs once for each that matches too. With an empty list it never runs. */
  readonly bindings?: readonly BindingDescription[];
  /** What a failure leads to, for a validating hook without bindings. `Deny` when absent. */
  readonly actions?: readonly ValidationAction[];
  /** Mutating hooks only. `Never` when absent. */
  readonly reinvocationPolicy?: 'Never' | 'IfNeeded';
  /** The service that runs it, when that is not the evaluator. */
  readonly runsIn?: 'sandbox' | 'dispatcher';
  readonly timeoutSeconds?: number;
  readonly hasSideEffects?: boolean;
  /** Whether it may ask who can do what, which needs a permission in the cluster. */
  readonly mayAuthorize?: boolean;
  /** Whether its verdict can depend on who asks, and so says nothing of a stored object. */
  readonly readsRequester?: boolean;
  /** Whether it judges only requests, or only stored objects. Both when absent. */
  readonly onlyIn?: 'admission' | 'background';
  /** For its results in a PolicyReport. A severity that reports lack is dropped; not `scored`, a failure is a `warn`. */
  readonly report?: { readonly category?: string; readonly severity?: string; readonly scored?: boolean };
  /** Whether it may ask a registry, DNS or a server, which takes a dispatcher. */
  readonly callsOutside?: boolean;
  /** The registries that its patterns name, with `*` as a wildcard. The dispatcher may contact them. */
  readonly registries?: readonly string[];
  /** What it says when it objects, as written. */
  readonly messages?: readonly string[];
}

export interface Source {
  readonly kind: string;
  /** With its labels and annotations. */
  readonly metadata: ObjectMeta;
}

/** A compiled hook, as plain JSON. */
export interface HookDescription extends HookDefinition {
  /** The expressions of a validating CEL policy, in order. */
  readonly validations?: readonly string[];
  /** Whether a verdict can depend on more of a namespace than its name. */
  readonly readsNamespace: boolean;
  readonly usesAuthorizer: boolean;
  /** Whether it makes other look-ups that may have to wait. Those of a request's hooks are started together. */
  readonly looksUp?: boolean;
  /** For one that may be left out: a digest of its logic, so that a comparison still sees an edit. */
  readonly digest?: string;
  /** Why an API-based policy cannot be evaluated. */
  readonly problem?: string;
}

/** The fields of a hook that every resource gives in the same way. */
export function definedBy({ kind, metadata, tier }: Resource): Pick<HookDefinition, 'source' | 'tier'> {
  return { source: { kind, metadata }, tier: tier ?? 'static' };
}

/** A webhook's name is unique only within its configuration. Without a hook, it is Usher that speaks. */
export function fullName(hook: Pick<HookDefinition, 'name' | 'configuration'> | undefined): string {
  if (!hook) return 'usher';
  return hook.configuration ? `${hook.configuration}/${hook.name}` : hook.name;
}

/** Every name by which an exception may mean the hook. */
export function namesOf(hook: HookDefinition): string[] {
  return [...new Set([hook.name, fullName(hook), hook.shortName ?? hook.name])];
}

/** A hook's own annotation, or else its template's. */
export function annotationOf({ source, template }: HookDefinition, key: string): string | undefined {
  return source.metadata.annotations?.[key] ?? template?.metadata.annotations?.[key];
}

export const SEVERITIES = ['critical', 'high', 'medium', 'low', 'info'];

export interface Classification {
  readonly category: string | undefined;
  readonly severity: string | undefined;
}

/** For a PolicyReport. Usher's annotations serve every format, and override a format's own. */
export function classificationOf({ source, report }: HookDefinition): Classification {
  const { annotations } = source.metadata;
  const severity = annotations?.['usher/severity'] ?? report?.severity;
  return {
    category: annotations?.['usher/category'] ?? report?.category,
    // A report with any other severity would be refused whole.
    severity: severity && SEVERITIES.includes(severity) ? severity : undefined,
  };
}
