import { getOwn, isJsonObject, jsonEqual, setOwn, type Json, type JsonObject } from '@usher/json';
import { atomicPaths, mismatch, schemaErrors } from './check.ts';
import { PatchError, SchemaMismatch } from './errors.ts';
import { keyOf } from './list-keys.ts';
import { fieldOf, resolve } from './schema.ts';
import type { ListShape, MapShape, MergeSchema, NamedShapes, ShapeRef } from './schema.ts';

const ATOMIC_HINT = 'an atomic list, map or struct can only be replaced whole: use a JSONPatch mutation to change it';

/**
 * Merges an apply configuration into an object, as a mutating policy does. The object's own apiVersion and kind stay.
 * Returns `object` itself when nothing changes. Parts of the object that the configuration does not reach are not
 * read, so fields newer than the schema pass through. Throws a PatchError.
 */
export function applyConfiguration(
  object: JsonObject,
  configuration: JsonObject,
  schema: MergeSchema,
  { replacesAtomics }: MergeOptions = {},
): JsonObject {
  const { apiVersion: _version, kind: _kind, ...changes } = configuration;
  const errors = schemaErrors(changes, schema);
  if (errors.length > 0) {
    const list = errors.length === 1 ? errors[0] : ['errors:', ...errors].join('\n  ');
    throw new SchemaMismatch(`failed to convert patch object to typed object: ${list}`);
  }
  const atomics = replacesAtomics ? [] : atomicPaths(changes, schema);
  if (atomics.length > 0) {
    const message = `invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: ${atomics.join(', ')}`;
    throw new PatchError(message, ATOMIC_HINT);
  }
  return merge(object, changes, schema.root, { path: '', named: schema.named }) as JsonObject;
}

export interface MergeOptions {
  /** Replaces an atomic list, map or struct whole, as server-side apply does, where admission would refuse to. */
  readonly replacesAtomics?: boolean;
}

interface Place {
  readonly path: string;
  readonly named: NamedShapes;
}

function merge(live: Json | undefined, change: Json, ref: ShapeRef, place: Place): Json {
  if (live === undefined || live === null) return change;
  const shape = resolve(ref, place.named);
  const problem = mismatch(live, shape);
  if (problem) throw invalidObject(place, problem);

  if (isJsonObject(live) && isJsonObject(change) && !shape.map!.atomic)
    return mergeMaps(live, change, shape.map!, place);
  if (Array.isArray(live) && Array.isArray(change) && shape.list!.keys)
    return mergeLists(live, change, shape.list!, place);
  return jsonEqual(live, change) ? live : change;
}

function mergeMaps(live: JsonObject, change: JsonObject, map: MapShape, { path, named }: Place): JsonObject {
  let merged = live;
  for (const key of Object.keys(change)) {
    const old = getOwn(live, key);
    const value = merge(old, change[key]!, fieldOf(map, key) ?? map.values!, { path: `${path}.${key}`, named });
    if (value === old) continue;
    if (merged === live) merged = { ...live };
    setOwn(merged, key, value);
  }
  return merged;
}

/**
 * The configuration's items come in its order, and the other live items keep theirs. A live item that is not named
 * goes out as early as it can, so new items land just before the next item that both lists hold, or at the end.
 */
function mergeLists(live: Json[], change: Json[], list: ListShape, place: Place): Json[] {
  const keysOf = (items: Json[]): string[] =>
    items.map((item, index) => {
      const key = keyOf(item, list);
      if (typeof key !== 'string') throw invalidObject(place, `element ${index}: ${key.problem}`);
      return key;
    });
  const [liveKeys, changeKeys] = [keysOf(live), keysOf(change)];
  const changeIndex = new Map(changeKeys.map((key, index) => [key, index]));
  // Live items that share a key are all replaced by the configuration's one.
  const liveItems = new Map<string, Json>();
  liveKeys.forEach((key, index) => liveItems.set(key, liveItems.has(key) ? null : live[index]!));
  const shared = changeKeys.filter((key) => liveItems.has(key));

  const merged: Json[] = [];
  let [taken, sharedTaken] = [0, 0];
  const takeChange = (): void => {
    const key = changeKeys[taken]!;
    merged.push(merge(liveItems.get(key), change[taken++]!, list.items, { ...place, path: place.path + key }));
    if (liveItems.has(key)) sharedTaken++;
  };
  liveKeys.forEach((key, index) => {
    const position = changeIndex.get(key);
    if (position === undefined) merged.push(live[index]!);
    else if (key === shared[sharedTaken]) while (taken <= position) takeChange();
    else if (sharedTaken === shared.length && taken < change.length) takeChange();
  });
  while (taken < change.length) takeChange();
  return merged.length === live.length && merged.every((item, index) => item === live[index]) ? live : merged;
}

function invalidObject({ path }: Place, problem: string): PatchError {
  return new PatchError(`failed to convert original object to typed object: ${path}: ${problem}`);
}
