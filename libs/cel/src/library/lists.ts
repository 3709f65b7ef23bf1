import { add } from '../runtime/arithmetic.ts';
import { compare, equal, indexOfValue, isOrdered } from '../runtime/compare.ts';
import { ITEM_WORK, type Run } from '../runtime/run.ts';
import { Duration } from '../runtime/time.ts';
import { types, type Type } from '../types.ts';
import { Bytes, CelError, double, isList, isMap, mapEntries, NO_SUCH_OVERLOAD, typeNameOf, Uint } from '../values.ts';
import type { Int, List, Result, Value } from '../values.ts';
import { ORDERED_TYPES } from './operators.ts';
import { A, func, method, type Options, type Overload } from './overload.ts';

const { bool, int, dyn, list } = types;

/** Kubernetes' price for reading a whole value. */
function traversalCost(value: Value, run: Run): number {
  run.work(2);
  if (typeof value === 'string') return Math.floor(value.length * 0.1);
  if (value instanceof Bytes) return Math.floor(value.value.length * 0.1);
  const members = isList(value) ? value : isMap(value) ? mapEntries(value).flat() : undefined;
  return members?.reduce<number>((cost, member) => cost + traversalCost(member, run), 0) ?? 1;
}

const traverses: Options = { cost: traversalCost };
const searches: Options = { cost: (items: Value, _: Value, run: Run) => traversalCost(items, run) };

function isSorted(items: List, run: Run): Result {
  for (const [index, item] of items.entries()) {
    if (!isOrdered(item)) return NO_SUCH_OVERLOAD;
    if (index > 0 && compare(items[index - 1] as Value, item, run) === 1) return false;
  }
  return true;
}

/** Like upstream, this passes over an item that cannot be compared with the best so far. */
function extreme(name: string, replacesAt: number): (items: List, run: Run) => Result {
  return (items, run) => {
    if (items.length === 0) return new CelError(`${name} called on empty list`);
    if (!items.every(isOrdered)) return NO_SUCH_OVERLOAD;
    return items.reduce((best, item) => (compare(best, item, run) === replacesAt ? item : best));
  };
}

function sum(type: Type, zero: Value): Overload {
  const implementation = (items: List, run: Run): Result =>
    items.reduce<Result>((total, item) => (total instanceof CelError ? total : add(total, item, run)), zero);
  return method('sum', [list(type)], type, implementation, traverses);
}

/** Unlike `in`, this has the item on the left of each comparison, which matters to quantities. */
function indexOf(items: List, wanted: Value, run: Run): number {
  if (typeof wanted === 'string') return indexOfValue(items, wanted, run);
  run.work(items.length * 2);
  return items.findIndex((item) => equal(item, wanted, run) === true);
}

/** Anything but a list includes only itself. */
function includes(target: Value, wanted: Value, run: Run): boolean {
  return indexOf(isList(target) ? target : [target], wanted, run) >= 0;
}

const kubernetesLists: readonly Overload[] = [
  ...ORDERED_TYPES.flatMap((type) => [
    method('isSorted', [list(type)], bool, isSorted, traverses),
    method('min', [list(type)], type, extreme('min', 1), traverses),
    method('max', [list(type)], type, extreme('max', -1), traverses),
  ]),
  sum(int, 0),
  sum(types.uint, new Uint(0n)),
  sum(types.double, double(0)),
  sum(types.duration, new Duration(0n)),
  method('includes', [dyn, dyn], bool, includes, searches),
  method('indexOf', [list(A), A], int, indexOf, searches),
  method(
    'lastIndexOf',
    [list(A), A],
    int,
    (items: List, wanted: Value, run: Run) => items.findLastIndex((item) => equal(item, wanted, run) === true),
    searches,
  ),
];

/** The price of a call that makes a list. */
const allocationCost = (size: number): number => 11 + Math.max(0, Math.floor(size));

export function sortCost(keys: List): number {
  const isText = typeof keys[0] === 'string' || keys[0] instanceof Bytes;
  return allocationCost(keys.length * keys.length * (isText ? 2.1 : 2));
}

export function sortBy(items: Value, keys: List, run: Run): Result {
  if (!isList(items)) return new CelError('no such overload: @sortByAssociatedKeys');
  const [first] = keys;
  if (first === undefined) return items;
  if (!isOrdered(first)) return new CelError('list elements must be comparable');
  if (keys.some((key) => typeNameOf(key) !== typeNameOf(first)))
    return new CelError('list elements must have the same type');
  const order = [...keys.keys()].sort((left, right) => {
    run.work(ITEM_WORK);
    return Number(compare(keys[left] as Value, keys[right] as Value, run));
  });
  return order.map((index) => items[index] as Value);
}

function sort(items: Value, run: Run): Result {
  return isList(items) ? sortBy(items, items, run) : new CelError('no such overload: sort');
}

function slice(items: List, start: Int, end: Int, run: Run): Result {
  const refuse = (reason: string): CelError => new CelError(`cannot slice(${start}, ${end}), ${reason}`);
  if (start < 0 || end < 0) return refuse('negative indexes not supported');
  if (start > end) return refuse('start index must be less than or equal to end index');
  if (end > items.length) return refuse(`list is length ${items.length}`);
  run.charge(allocationCost(Number(end) - Number(start)));
  return items.slice(Number(start), Number(end));
}

function flatten(items: Value, depth: Value, run: Run): Result {
  if (!isList(items) || typeNameOf(depth) !== 'int')
    return new CelError(`no such overload: ${typeNameOf(items)}.flatten()`);
  if ((depth as Int) < 0) return new CelError('level must be non-negative');
  run.charge(allocationCost(items.length * Number(depth)));
  const flat: Value[] = [];
  const addAll = (members: List, levels: number): void => {
    run.work(members.length * ITEM_WORK);
    for (const member of members) {
      if (levels > 0 && isList(member)) addAll(member, levels - 1);
      else flat.push(member);
    }
  };
  addAll(items, Number(depth));
  return flat;
}

function distinct(items: List, run: Run): List {
  const kept: Value[] = [];
  for (const item of items) if (indexOfValue(kept, item, run) < 0) kept.push(item);
  return kept;
}

const flattens: Options = { unguarded: true, cost: () => 0 };

const listsExtension: readonly Overload[] = [
  method('slice', [list(A), int, int], list(A), slice, { cost: () => 0 }),
  method('flatten', [list(list(A))], list(A), (items: Value, run: Run) => flatten(items, 1, run), flattens),
  method('flatten', [list(dyn), int], list(dyn), flatten, flattens),
  ...ORDERED_TYPES.flatMap((type) => [
    method('sort', [list(type)], list(type), sort, {
      unguarded: true,
      costIfResolved: (items: Value) => (isList(items) ? sortCost(items) : 1),
    }),
    method('@sortByAssociatedKeys', [list(A), list(type)], list(A)),
  ]),
  func('lists.range', [int], list(int), (size: Int) => Array.from({ length: Number(size) }, (_, index) => index), {
    cost: (size: Int) => allocationCost(Number(size)),
  }),
  method('reverse', [list(A)], list(A), (items: List) => items.toReversed(), {
    cost: (items: List) => allocationCost(items.length),
  }),
  method('distinct', [list(A)], list(A), distinct, { cost: sortCost }),
];

function containsAll(items: List, wanted: List, run: Run): boolean {
  return wanted.every((item) => indexOfValue(items, item, run) >= 0);
}

function setTest(name: string, passes: number, test: (left: List, right: List, run: Run) => boolean): Overload {
  return func(name, [list(A), list(A)], bool, test, {
    cost: (left: List, right: List) => 1 + left.length * right.length * passes,
  });
}

const setsExtension: readonly Overload[] = [
  setTest('sets.contains', 1, containsAll),
  setTest('sets.equivalent', 2, (left, right, run) => containsAll(left, right, run) && containsAll(right, left, run)),
  setTest(
    'sets.intersects',
    1,
    (left, right, run) => right.length > 0 && left.some((item) => indexOfValue(right, item, run) >= 0),
  ),
];

export const listLibrary: readonly Overload[] = [...kubernetesLists, ...listsExtension, ...setsExtension];
