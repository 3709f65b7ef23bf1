// The server decodes and defaults an object after each mutation, so the next one sees an added container whole.
import { fieldOf, getOwn, isJsonObject, jsonEqual, setOwn, type Json, type JsonObject } from '@usher/json';
import { withDefaults, withNewDefaults } from './stages.ts';

/** Undefined where it is absent. */
type Part = Json | undefined;

/** A part of the object before the mutation. Its decoded form is seldom needed. */
interface Old {
  readonly given: Part;
  decoded(): Part;
}

const identityOf = (item: Json): Json => (isJsonObject(item) && item.name) || item;

function settleList(items: Json[], decoded: Json[], old: Old): Json[] {
  const olds = Array.isArray(old.given) ? old.given : [];
  const indexes = new Map(olds.map((item, index) => [identityOf(item), index]));
  return items.map((item, index) => {
    const at = indexes.get(identityOf(item)) ?? (olds.length === items.length ? index : -1);
    const decodedOld = (): Part => {
      const list = at < 0 ? undefined : old.decoded();
      return Array.isArray(list) ? list[at] : undefined;
    };
    return settle(item, decoded[index], { given: olds[at], decoded: decodedOld }) ?? null;
  });
}

/** The decoded value where the mutation has a bearing on it, and the given one elsewhere. */
function settle(given: Part, decoded: Part, old: Old): Part {
  if (jsonEqual(given, decoded) || (jsonEqual(old.given, given) && jsonEqual(old.decoded(), decoded))) return given;
  if (Array.isArray(given) && Array.isArray(decoded) && given.length === decoded.length) {
    return settleList(given, decoded, old);
  }
  if (!isJsonObject(given) || !isJsonObject(decoded)) return decoded;
  const settled: JsonObject = {};
  for (const key of new Set([...Object.keys(given), ...Object.keys(decoded)])) {
    const oldField = { given: fieldOf(old.given, key), decoded: () => fieldOf(old.decoded(), key) };
    const value = settle(getOwn(given, key), getOwn(decoded, key), oldField);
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
  const decoded = withNewDefaults(after, before, version);
  if (jsonEqual(decoded, after)) return after;
  let decodedBefore: JsonObject | undefined;
  const old = { given: before, decoded: () => (decodedBefore ??= withDefaults(before, version)) };
  const settled = settle(after, decoded, old) as JsonObject;
  return jsonEqual(settled, before) ? before : settled;
}
