// A draft is a private deep copy of an object. It is the one kind of JSON value that is changed in place.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';

export function draftOf<T extends Json>(value: T): T {
  if (Array.isArray(value)) return value.map(draftOf) as T;
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, draftOf(item)])) as T;
}

/** The objects at a dotted path. Lists are looked through, and `a|b` takes both keys. */
export function select(root: JsonObject, path: string): JsonObject[] {
  let found = [root];
  for (const step of path.split('.')) {
    found = found.flatMap((object) => step.split('|').flatMap((key) => getOwn(object, key) ?? [])).filter(isJsonObject);
  }
  return found;
}

/** Sets each key that the draft lacks. */
export function fill(draft: JsonObject, defaults: JsonObject): JsonObject {
  for (const [key, value] of Object.entries(defaults)) {
    if (getOwn(draft, key) === undefined) setOwn(draft, key, draftOf(value));
  }
  return draft;
}

/** The object under a key, made if absent. A value of another type is left alone, for a policy to trip over. */
export function child(draft: JsonObject, key: string): JsonObject {
  const value = (draft[key] ??= {});
  return isJsonObject(value) ? value : {};
}

export function append(draft: JsonObject, key: string, items: JsonObject[]): void {
  const list = draft[key] ?? [];
  if (Array.isArray(list) && items.length) draft[key] = [...list, ...draftOf(items)];
}

/** `apps/v1 Deployment`: the key of the tables of defaults. */
export function typeOf(object: JsonObject): string {
  return `${String(object.apiVersion)} ${String(object.kind)}`;
}
