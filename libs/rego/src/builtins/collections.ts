// Arrays, sets and graphs.
import { codePointCount } from '@usher/cel';
import { fail } from '../errors.ts';
import { ENTRY_WORK, ITEM_WORK, spend } from '../meter.ts';
import { ANY, ARRAY, BOOLEAN, COLLECTION, either, ITEMS, NUMBER, OBJECT, SET, STRING } from '../values/types.ts';
import {
  compare,
  entriesOf,
  get,
  isArray,
  isObject,
  keysOf,
  RegoSet,
  type RegoObject,
  type Value,
} from '../values/value.ts';
import { asInt, builtin, deprecated, itemsOf, type Library, type Signature } from './builtin.ts';

function filter(set: RegoSet, keeps: (member: Value) => boolean): RegoSet {
  spend(set.members.length * ITEM_WORK);
  return new RegoSet(set.members.filter(keeps));
}

export const difference = (left: RegoSet, right: RegoSet): RegoSet => filter(left, (member) => !right.has(member));
const intersect = (left: RegoSet, right: RegoSet): RegoSet => filter(left, (member) => right.has(member));
const setsIn = (sets: RegoSet): RegoSet[] =>
  itemsOf(sets).map((set) => (set instanceof RegoSet ? set : fail('operand 1 must be a set of sets')));

function extreme(sign: number): Signature {
  return builtin([ITEMS], ANY, (collection) => {
    const all = itemsOf(collection);
    // OPA takes a set's null for "none so far".
    const items = collection instanceof RegoSet && all.length > 1 && all[0] === null ? all.slice(1) : all;
    return items.length === 0
      ? undefined
      : items.reduce((best, item) => (compare(item, best) * sign > 0 ? item : best));
  });
}

/** Each part of a value with its path, as `[path, part]`. */
function walk(value: Value, path: Value[], found: Value[]): Value[] {
  spend(ENTRY_WORK * 2 + path.length * ITEM_WORK);
  found.push([path, value]);
  const parts = isArray(value)
    ? value.entries()
    : value instanceof RegoSet
      ? value.sorted().map((member) => [member, member] as const)
      : isObject(value)
        ? entriesOf(value)
        : [];
  for (const [key, part] of parts) walk(part, [...path, key], found);
  return found;
}

function neighbours(graph: RegoObject, vertex: Value): readonly Value[] {
  const edges = get(graph, vertex);
  return isArray(edges) || edges instanceof RegoSet ? itemsOf(edges) : [];
}

function reachable(graph: RegoObject, starts: readonly Value[]): RegoSet {
  const isVertex = (vertex: Value): boolean => get(graph, vertex) !== undefined;
  const reached = new RegoSet(starts.filter(isVertex));
  // The loop also meets what it adds.
  for (const vertex of reached.members)
    for (const next of neighbours(graph, vertex).filter(isVertex)) reached.add(next);
  return reached;
}

export const COLLECTIONS: Library = {
  count: builtin([either(COLLECTION, STRING)], NUMBER, (value) => {
    if (typeof value === 'string') return codePointCount(value);
    return (isArray(value) ? value : value instanceof RegoSet ? value.members : keysOf(value)).length;
  }),
  max: extreme(1),
  min: extreme(-1),
  sort: builtin([ITEMS], ARRAY, (items) => itemsOf(items).toSorted(compare)),
  all: deprecated(builtin([ITEMS], BOOLEAN, (items) => itemsOf(items).every((item) => item === true))),
  any: deprecated(builtin([ITEMS], BOOLEAN, (items) => itemsOf(items).includes(true))),

  'array.concat': builtin([ARRAY, ARRAY], ARRAY, (left, right) => [...itemsOf(left), ...itemsOf(right)]),
  'array.reverse': builtin([ARRAY], ARRAY, (items) => itemsOf(items).toReversed()),
  'array.flatten': builtin([ARRAY], ARRAY, (items) =>
    itemsOf(items).flatMap((item) => (isArray(item) ? itemsOf(item) : [item])),
  ),
  'array.slice': builtin([ARRAY, NUMBER, NUMBER], ARRAY, (items, start, stop) =>
    itemsOf(items.slice(Math.max(asInt(start), 0), Math.max(asInt(stop), 0))),
  ),

  and: builtin([SET, SET], SET, intersect),
  or: builtin([SET, SET], SET, (left, right) => new RegoSet([...left.members, ...right.members])),
  set_diff: deprecated(builtin([SET, SET], SET, difference)),
  union: builtin([SET], SET, (sets) => new RegoSet(setsIn(sets).flatMap(itemsOf))),
  intersection: builtin([SET], SET, (sets) => (sets.members.length === 0 ? sets : setsIn(sets).reduce(intersect))),

  walk: { ...builtin([ANY], ARRAY, (value) => walk(value, [], [])), isRelation: true },
  'graph.reachable': builtin([OBJECT, ITEMS], SET, (graph, starts) => reachable(graph, itemsOf(starts))),
};
