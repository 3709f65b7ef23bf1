import { stringifyJson } from '@usher/json';
import { compileSelector, type KubeObject } from '@usher/api';
import type { AdmissionPolicy, AdmissionPolicyBinding, ParamKind, ParamRef, PolicySet } from '@usher/manifests';

/** Tenants may be able to create parameters, and every member holds every one. */
export const MAX_PARAMETER_BYTES = 16 * 1024 * 1024;

/** These change while an object's meaning does not, so they are kept only for a policy that names them. */
const VOLATILE_FIELDS = ['status', 'resourceVersion', 'generation', 'managedFields'];

/** What the bound policies want of one kind. */
export interface Demand {
  readonly paramKind: ParamKind;
  readonly references: ParamRef[];
  readonly unreadFields: Set<string>;
}

/** By `apiVersion/kind`. Secrets are never asked for; the engine refuses the policy. */
export function demandsOf(set: PolicySet): Map<string, Demand> {
  const demands = new Map<string, Demand>();
  const add = (policies: AdmissionPolicy[], bindings: AdmissionPolicyBinding[]): void => {
    const byName = new Map(policies.map((policy) => [policy.metadata.name, policy]));
    for (const binding of bindings) {
      // A stored object may lack any part.
      const spec = byName.get(binding.spec?.policyName)?.spec;
      const paramKind = spec?.paramKind;
      if (!paramKind || (paramKind.kind === 'Secret' && !groupVersionOf(paramKind).group)) continue;
      const key = `${paramKind.apiVersion}/${paramKind.kind}`;
      const demand = demands.get(key) ?? { paramKind, references: [], unreadFields: new Set(VOLATILE_FIELDS) };
      demands.set(key, demand);
      if (binding.spec.paramRef) demand.references.push(binding.spec.paramRef);
      const text = JSON.stringify({ ...spec, matchConstraints: undefined });
      for (const field of demand.unreadFields) if (text.includes(field)) demand.unreadFields.delete(field);
    }
  };
  add(set.mutatingPolicies, set.mutatingBindings);
  add(set.validatingPolicies, set.validatingBindings);
  return demands;
}

export function groupVersionOf({ apiVersion = '' }: ParamKind): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

function compileReference({ name, namespace, selector }: ParamRef): (object: KubeObject) => boolean {
  try {
    const selects = selector ? compileSelector(selector) : () => false;
    return ({ metadata }) =>
      (!namespace || metadata.namespace === namespace) && (name ? metadata.name === name : selects(metadata.labels));
  } catch {
    // The engine reports the broken selector as the binding's error.
    return () => false;
  }
}

function without(fields: ReadonlySet<string>, object: KubeObject): KubeObject {
  const rest = (from: object): object => Object.fromEntries(Object.entries(from).filter(([key]) => !fields.has(key)));
  const { status, ...others } = object;
  const kept = status === undefined || fields.has('status') ? others : object;
  return { ...kept, metadata: rest(object.metadata) } as KubeObject;
}

export function byName<T extends Pick<KubeObject, 'kind'> & { metadata: { name: string; namespace?: string } }>(
  objects: T[],
): T[] {
  const keyOf = ({ metadata }: T): string => `${metadata.name} ${metadata.namespace ?? ''}`;
  return objects.sort((left, right) => (keyOf(left) < keyOf(right) ? -1 : 1));
}

/** The objects that some binding can select, or why they cannot enter a snapshot. */
export function selectParameters(demand: Demand, all: KubeObject[]): KubeObject[] | string {
  const references = demand.references.map(compileReference);
  const selected = all.filter((object) => references.some((selects) => selects(object)));
  const objects = byName(selected.map((object) => without(demand.unreadFields, object)));
  let bytes = 0;
  if (objects.every((object) => (bytes += Buffer.byteLength(stringifyJson(object))) <= MAX_PARAMETER_BYTES))
    return objects;
  return `the selected ${demand.paramKind.kind} parameters exceed ${MAX_PARAMETER_BYTES / 2 ** 20} MiB`;
}
