// A draft is a private deep copy of an object. It is the one kind of JSON value that is changed in place.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { groupVersion } from './resources.ts';

export function draftOf<T extends Json>(value: T): T {
  if (Array.isArray(value)) return value.map(draftOf) as T;
  if (!isJsonObject(value)) return value;
  const draft: JsonObject = {};
  for (const key of Object.keys(value)) setOwn(draft, key, draftOf(value[key]!));
  return draft as T;
}

/** Paths are written in the code, so there are few. */
const parsedPaths = new Map<string, string[][]>();

function stepsOf(path: string): string[][] {
  let steps = parsedPaths.get(path);
  if (!steps) parsedPaths.set(path, (steps = path.split('.').map((step) => step.split('|'))));
  return steps;
}

/** The objects at a dotted path. Lists are looked through, and `a|b` takes both keys. */
export function select(root: JsonObject, path: string): JsonObject[] {
  let found = [root];
  for (const keys of stepsOf(path)) {
    const inner: JsonObject[] = [];
    for (const object of found) {
      for (const key of keys) {
        const value = getOwn(object, key);
        if (isJsonObject(value)) inner.push(value);
        else if (Array.isArray(value)) for (const item of value) if (isJsonObject(item)) inner.push(item);
      }
    }
    found = inner;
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

/** Adds a word to a list that lacks it. */
export function include(draft: JsonObject, key: string, word: string): void {
  const list = draft[key] ?? [];
  if (Array.isArray(list) && !list.includes(word)) draft[key] = [...list, word];
}

/** `Deployment.apps`, or `Pod`. */
export function groupKindOf({ apiVersion, kind }: JsonObject): string {
  const { group } = groupVersion(String(apiVersion));
  return group ? `${String(kind)}.${group}` : String(kind);
}

/** `apps/v1 Deployment`. */
export function typeOf(object: JsonObject): string {
  return `${String(object.apiVersion)} ${String(object.kind)}`;
}
