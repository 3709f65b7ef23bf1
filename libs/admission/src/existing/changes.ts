// The places in which an update changes an object, and each of them on its own.
import { canonicalJson, getOwn, isJsonObject, jsonEqual, type Json, type JsonObject } from '@usher/json';

export type Side = 'before' | 'after';

/** A field's name, or where an item of a list is on each side that has it. */
type Step = string | Partial<Record<Side, number>>;

export type Change = readonly Step[];

/** What the server and kubectl rewrite with any update. */
const BOOKKEEPING = new Set([
  'metadata/managedFields',
  'metadata/resourceVersion',
  'metadata/generation',
  'metadata/annotations/kubectl.kubernetes.io/last-applied-configuration',
]);

const identityOf = (item: Json): string =>
  isJsonObject(item) && typeof item.name === 'string' ? `name ${item.name}` : canonicalJson(item);

/** Items pair by name, or else by being equal. An unnamed item that changes is one removed and one added. */
function pairItems(before: readonly Json[], after: readonly Json[]): Exclude<Step, string>[] {
  const unpaired = new Map<string, number[]>();
  for (let index = before.length - 1; index >= 0; index--) {
    const identity = identityOf(before[index] as Json);
    if (!unpaired.get(identity)?.push(index)) unpaired.set(identity, [index]);
  }
  const kept = after.map((item, index) => ({ before: unpaired.get(identityOf(item))?.pop(), after: index }));
  return [...kept, ...[...unpaired.values()].flat().map((index) => ({ before: index }))];
}

export function* changesBetween(
  before: Json | undefined,
  after: Json | undefined,
  path: Change = [],
): Iterable<Change> {
  if (jsonEqual(before ?? null, after ?? null)) return;
  if (path.length <= 3 && BOOKKEEPING.has(path.join('/'))) return;
  if (isJsonObject(before) && isJsonObject(after)) {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      yield* changesBetween(getOwn(before, key), getOwn(after, key), [...path, key]);
    }
  } else if (Array.isArray(before) && Array.isArray(after)) {
    for (const step of pairItems(before, after)) {
      yield* changesBetween(before[step.before ?? -1], after[step.after ?? -1], [...path, step]);
    }
  } else yield path;
}

const isListOfObjects = (value: Json): boolean => Array.isArray(value) && value.some(isJsonObject);

function narrow(value: Json, [step, ...rest]: Change, side: Side, isBare: boolean): Json {
  if (step === undefined) return value;
  if (typeof step !== 'string') {
    const item = (value as Json[])[step[side] ?? -1];
    return item === undefined ? [] : [narrow(item, rest, side, isBare)];
  }
  const entries = Object.entries(value as JsonObject).flatMap(([key, each]): [string, Json][] => {
    if (key === step) return [[key, narrow(each, rest, side, isBare)]];
    if (isListOfObjects(each)) return [[key, []]];
    return isBare && key !== 'name' && key !== 'namespace' ? [] : [[key, each]];
  });
  return Object.fromEntries(entries);
}

/**
 * The object with no other item in the lists on the way to a change, or beside them: a Pod with only the container
 * that changed. A bare one also loses the other fields on the way.
 */
export function isolate(object: JsonObject, change: Change, side: Side, isBare: boolean): JsonObject {
  const { apiVersion = null, kind = null, metadata = {} } = object;
  return { apiVersion, kind, metadata, ...(narrow(object, change, side, isBare) as JsonObject) };
}
