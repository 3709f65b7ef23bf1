// The places in which an update changes an object, and each of them on its own.
import { addToGroup } from '@usher/basics';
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

const isNamed = (item: Json): item is JsonObject => isJsonObject(item) && typeof item.name === 'string';

const identityOf = (item: Json): string => (isNamed(item) ? `name ${item.name}` : canonicalJson(item));

/** Items pair by name, or else by being equal. An unnamed item that changes is one removed and one added. */
function pairItems(before: readonly Json[], after: readonly Json[]): Exclude<Step, string>[] {
  const unpaired = new Map<string, number[]>();
  for (let index = before.length - 1; index >= 0; index--) {
    const identity = identityOf(before[index] as Json);
    addToGroup(unpaired, identity, index);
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

/** The named items that both sides have, such as containers. A change elsewhere can turn one of them bad. */
export function* keptItems(before: Json | undefined, after: Json | undefined, path: Change = []): Iterable<Change> {
  if (isJsonObject(before) && isJsonObject(after)) {
    for (const key of Object.keys(after)) {
      if (path.length > 0 || (key !== 'metadata' && key !== 'status'))
        yield* keptItems(getOwn(before, key), getOwn(after, key), [...path, key]);
    }
  } else if (Array.isArray(before) && Array.isArray(after) && after.some(isNamed)) {
    for (const step of pairItems(before, after))
      if (step.before !== undefined && step.after !== undefined) yield [...path, step];
  }
}

const isListOfObjects = (value: Json): boolean => Array.isArray(value) && value.some(isJsonObject);

/**
 * What stays around a change. With `lists`, only the lists on the way to it lose their other items, so that a container
 * still has its volumes. `fields` empties the lists beside those too, and `nothing` also drops the fields on the way.
 */
export type Company = 'lists' | 'fields' | 'nothing';

function narrow(value: Json, [step, ...rest]: Change, side: Side, company: Company): Json {
  if (step === undefined) return value;
  if (typeof step !== 'string') {
    const item = (value as Json[])[step[side] ?? -1];
    return item === undefined ? [] : [narrow(item, rest, side, company)];
  }
  const entries = Object.entries(value as JsonObject).flatMap(([key, each]): [string, Json][] => {
    if (key === step) return [[key, narrow(each, rest, side, company)]];
    if (company !== 'lists' && isListOfObjects(each)) return [[key, []]];
    return company === 'nothing' && key !== 'name' && key !== 'namespace' ? [] : [[key, each]];
  });
  return Object.fromEntries(entries);
}

/** The object with little but one place in it: a Pod with only the container that changed. */
export function isolate(object: JsonObject, change: Change, side: Side, company: Company): JsonObject {
  const { apiVersion = null, kind = null, metadata = {} } = object;
  return { apiVersion, kind, metadata, ...(narrow(object, change, side, company) as JsonObject) };
}

/** What the update would be with only these of its changes. */
export function withOnly(
  changes: readonly Change[],
  before: Json | undefined,
  after: Json | undefined,
): Json | undefined {
  if (changes.length === 0) return before;
  if (changes.some((change) => change.length === 0)) return after;
  const below = (step: Step): Change[] =>
    changes.filter(([first]) => isSameStep(first as Step, step)).map((change) => change.slice(1));
  if (Array.isArray(before) && Array.isArray(after)) {
    return pairItems(before, after)
      .map((step) => withOnly(below(step), before[step.before ?? -1], after[step.after ?? -1]))
      .filter((item) => item !== undefined);
  }
  const [old, updated] = [before as JsonObject, after as JsonObject];
  const entries = Object.keys({ ...old, ...updated }).map((key) => [
    key,
    withOnly(below(key), getOwn(old, key), getOwn(updated, key)),
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

const isSameStep = (left: Step, right: Step): boolean =>
  typeof left === 'string' || typeof right === 'string'
    ? left === right
    : left.before === right.before && left.after === right.after;

export function keyRemovedBy(change: Change, updated: JsonObject): string | undefined {
  let value: Json | undefined = updated;
  for (const step of change) {
    value = typeof step === 'string' ? getOwn(value as JsonObject, step) : (value as Json[])[step.after ?? -1];
  }
  const last = change.at(-1);
  return typeof last === 'string' && value === undefined ? last : undefined;
}
