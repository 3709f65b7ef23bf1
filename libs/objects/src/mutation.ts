// The server decodes and defaults an object after each mutation, so the next one sees an added container whole.
import { getOwn, isJsonObject, jsonEqual, setOwn, type Json, type JsonObject } from '@usher/json';
import { withDefaults } from './stages.ts';

/** A value as it was given, and as it is decoded. Undefined where it is absent. */
type Both = [given: Json | undefined, decoded: Json | undefined];

const fieldOf = (both: Both, key: string): Both =>
  both.map((each) => (isJsonObject(each) ? getOwn(each, key) : undefined)) as Both;

const itemOf = (both: Both, index: number): Both =>
  both.map((each) => (Array.isArray(each) ? each[index] : undefined)) as Both;

const identityOf = (item: Json): Json => (isJsonObject(item) && item.name) || item;

function settleList(before: Both, after: Both, items: Json[]): Json[] {
  const olds = Array.isArray(before[0]) ? before[0] : [];
  const indexes = new Map(olds.map((item, index) => [identityOf(item), index]));
  return items.map((item, index) => {
    const old = indexes.get(identityOf(item)) ?? (olds.length === items.length ? index : -1);
    return settle(itemOf(before, old), itemOf(after, index)) ?? null;
  });
}

/** The decoded value where the mutation has a bearing on it, and the given one elsewhere. */
function settle(before: Both, after: Both): Json | undefined {
  const [given, decoded] = after;
  if (jsonEqual(given, decoded) || (jsonEqual(before[0], given) && jsonEqual(before[1], decoded))) return given;
  if (Array.isArray(given) && Array.isArray(decoded) && given.length === decoded.length) {
    return settleList(before, after, given);
  }
  if (!isJsonObject(given) || !isJsonObject(decoded)) return decoded;
  const settled: JsonObject = {};
  for (const key of new Set([...Object.keys(given), ...Object.keys(decoded)])) {
    const value = settle(fieldOf(before, key), fieldOf(after, key));
    if (value !== undefined) setOwn(settled, key, value);
  }
  return settled;
}

const isFilledWithText = (map: Json | undefined): boolean =>
  isJsonObject(map) && Object.keys(map).length > 0 && Object.values(map).every((each) => typeof each === 'string');

/** Most mutations only add a label or an annotation, and leave nothing to decode. */
function onlyAddsText(before: JsonObject, after: JsonObject): boolean {
  const changed = (old: JsonObject, now: JsonObject): string[] =>
    Object.keys({ ...old, ...now }).filter((key) => old[key] !== now[key]);
  const [old, now] = [before.metadata, after.metadata];
  return (
    // The server keeps a Namespace's name in a label.
    after.kind !== 'Namespace' &&
    isJsonObject(old) &&
    isJsonObject(now) &&
    changed(before, after).join() === 'metadata' &&
    changed(old, now).every((key) => (key === 'labels' || key === 'annotations') && isFilledWithText(now[key]))
  );
}

/**
 * A mutated object as the server would hand it to the next hook. What the mutation did not reach stays as it came,
 * since the cluster may be of another release than Usher's tables. `versionOf` gives a `Write`'s `version`.
 */
export function afterMutation(
  before: JsonObject,
  after: JsonObject,
  versionOf: () => JsonObject | undefined,
): JsonObject {
  if (before === after || onlyAddsText(before, after)) return after;
  const version = versionOf();
  const decoded = withDefaults(after, version);
  if (jsonEqual(decoded, after)) return after;
  const settled = settle([before, withDefaults(before, version)], [after, decoded]) as JsonObject;
  return jsonEqual(settled, before) ? before : settled;
}
