// Gatekeeper's kinds in their decoded forms. An optional string or list is absent rather than empty.
import type { GroupVersionKind, LabelSelector } from '@usher/api';
import type { Json, JsonObject } from '@usher/json';
import type { FailurePolicy, NamedExpression, Resource, Validation } from '@usher/manifests';

export interface RegoSource {
  rego: string;
  libs?: string[];
  version?: string;
}

export interface CelSource {
  validations?: Validation[];
  variables?: NamedExpression[];
  matchCondition?: NamedExpression[];
  matchConditions?: Json;
  failurePolicy: FailurePolicy;
  generateVAP?: boolean;
}

export interface Target {
  target: string;
  rego?: string;
  libs?: string[];
  code?: { engine: string; source?: Json }[];
  operations?: string[];
}

export interface Template extends Resource {
  spec: {
    crd: { spec: { names: { kind: string }; validation: { legacySchema: boolean; openAPIV3Schema?: JsonObject } } };
    targets: Target[];
  };
}

export interface KindsEntry {
  apiGroups?: string[];
  kinds?: string[];
}

export interface Match {
  kinds?: KindsEntry[];
  scope?: string;
  namespaces?: string[];
  excludedNamespaces?: string[];
  labelSelector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  name?: string;
  source?: string;
}

export type Action = 'deny' | 'warn' | 'dryrun';

export interface Constraint extends Resource {
  spec: {
    match: Match;
    parameters?: Json;
    enforcementAction: Action | 'scoped';
    scopedEnforcementActions?: { action: Action; enforcementPoints?: { name: string }[] }[];
  };
}

export interface ApplyTo {
  groups?: string[];
  versions?: string[];
  kinds?: string[];
  operations?: string[];
}

export interface Mutator extends Resource {
  kind: 'Assign' | 'AssignMetadata' | 'ModifySet' | 'AssignImage';
  spec: {
    applyTo?: ApplyTo[];
    match: Match;
    location: string;
    parameters: {
      pathTests?: { subPath: string; condition: string }[];
      assign?: { value?: Json; fromMetadata?: { field: string }; externalData?: Json };
      operation?: string;
      values?: { fromList?: Json[] };
      assignDomain?: string;
      assignPath?: string;
      assignTag?: string;
    };
  };
}

export interface Expansion extends Resource {
  spec: { applyTo?: ApplyTo[]; templateSource: string; generatedGVK: GroupVersionKind; enforcementAction?: Action };
}

/** A kind under `data.inventory`. */
export interface SyncedKind {
  readonly apiVersion: string;
  readonly kind: string;
}

export interface Config extends Resource {
  spec: {
    sync?: { syncOnly?: GroupVersionKind[] };
    match?: { excludedNamespaces?: string[]; processes?: string[] }[];
  };
}

export interface SyncSet extends Resource {
  spec: { gvks?: GroupVersionKind[] };
}
