// What differs between two configurations, object by object.
import { getOwn, isJsonObject, jsonEqual, type Json } from '@usher/json';
import type { Configuration } from '@usher/manifests';

export interface FieldChange {
  /** Such as `spec.validations[0].expression`. */
  readonly path: string;
  /** Absent where the field is. A Secret's fields have neither. */
  readonly before?: Json | undefined;
  readonly after?: Json | undefined;
}

export interface ObjectChange {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly change: 'added' | 'removed' | 'changed';
  /** For an object that was added or removed, each of its top-level fields. */
  readonly fields: readonly FieldChange[];
}

interface Named {
  readonly apiVersion?: string;
  readonly kind: string;
  readonly metadata: { readonly name?: string; readonly namespace?: string };
  readonly tier?: string;
}

function objectsIn(configuration: Configuration): Map<string, Named> {
  const { resources, objects = [], parameters = [], api, authorization } = configuration;
  const looked = [...parameters, ...(api?.state === 'loaded' ? api.parameters : [])];
  const all = [
    ...resources,
    ...objects,
    ...looked.flatMap((each) => ('objects' in each ? each.objects : [])),
    ...(authorization?.authorizers ?? []).map((each) => ({ kind: 'Authorizer', metadata: { name: each.name }, ...each })),
  ] as Named[];
  const keyOf = ({ apiVersion = '', kind, metadata, tier }: Named): string =>
    JSON.stringify([kind, metadata.namespace, metadata.name, apiVersion.replace(/\/?[^/]*$/, ''), tier]);
  return new Map(all.map((each) => [keyOf(each), each]));
}

/** Items that both lists end with are set apart, so that one new item does not change all that follow it. */
function listChanges(path: string, before: readonly Json[], after: readonly Json[]): FieldChange[] {
  let [left, right] = [before.length, after.length];
  while (left > 0 && right > 0 && jsonEqual(before[left - 1] as Json, after[right - 1] as Json)) {
    left--;
    right--;
  }
  return Array.from({ length: Math.max(left, right) }, (_, index) =>
    fieldChanges(`${path}[${index}]`, index < left ? before[index] : undefined, index < right ? after[index] : undefined),
  ).flat();
}

function fieldChanges(path: string, before: Json | undefined, after: Json | undefined): FieldChange[] {
  if (Array.isArray(before) && Array.isArray(after)) return listChanges(path, before, after);
  if (!isJsonObject(before) || !isJsonObject(after)) return before === after ? [] : [{ path, before, after }];
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
    fieldChanges(path ? `${path}.${key}` : key, getOwn(before, key), getOwn(after, key)),
  );
}

export function changesBetween(before: Configuration, after: Configuration): ObjectChange[] {
  const [earlier, later] = [objectsIn(before), objectsIn(after)];
  return [...new Set([...earlier.keys(), ...later.keys()])].sort().flatMap((key): ObjectChange[] => {
    const [old, now] = [earlier.get(key), later.get(key)];
    const { kind, metadata } = (now ?? old) as Named;
    const fields = fieldChanges('', (old ?? {}) as Json, (now ?? {}) as Json);
    if (fields.length === 0) return [];
    return [
      {
        kind,
        name: metadata.name ?? '',
        namespace: metadata.namespace,
        change: !old ? 'added' : !now ? 'removed' : 'changed',
        fields: kind === 'Secret' ? fields.map(({ path }) => ({ path })) : fields,
      },
    ];
  });
}
