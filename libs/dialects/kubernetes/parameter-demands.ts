import { compileSelector, type KubeObject } from '@usher/api';
import { stringifyJson } from '@usher/json';
import type { ParamKind, Resource } from '@usher/manifests';
import { groupVersion } from '@usher/objects';
import { withBindings } from './policies/describe.ts';
import type { ParamRef } from './resources.ts';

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
export function demandsOf(resources: readonly Resource[]): Map<string, Demand> {
  const demands = new Map<string, Demand>();
  const policies = [
    ...withBindings(resources, 'MutatingAdmissionPolicy'),
    ...withBindings(resources, 'ValidatingAdmissionPolicy'),
  ];
  for (const { policy, bindings } of policies) {
    // A stored object may lack any part.
    const paramKind = policy.spec?.paramKind;
    if (
      !paramKind ||
      bindings.length === 0 ||
      (paramKind.kind === 'Secret' && !groupVersion(paramKind.apiVersion).group)
    )
      continue;
    const key = `${paramKind.apiVersion}/${paramKind.kind}`;
    const demand = demands.get(key) ?? { paramKind, references: [], unreadFields: new Set(VOLATILE_FIELDS) };
    demands.set(key, demand);
    for (const { spec } of bindings) if (spec.paramRef) demand.references.push(spec.paramRef);
    const text = JSON.stringify({ ...policy.spec, matchConstraints: undefined });
    for (const field of demand.unreadFields) if (text.includes(field)) demand.unreadFields.delete(field);
  }
  return demands;
}

export function compileReference({ name, namespace, selector }: ParamRef): (object: KubeObject) => boolean {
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
