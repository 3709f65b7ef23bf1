import { add, divide, mismatch, modulo, multiply, negate, subtract } from '../runtime/arithmetic.ts';
import { compare, comparisonCost, equal, indexOfValue, isOrdered, mapSize, pricedSize } from '../runtime/compare.ts';
import { codePointCount } from '../runtime/go-text.ts';
import { scanCost, type Run } from '../runtime/run.ts';
import { types, type Type } from '../types.ts';
import { Bytes, isList, isMap, mapGet, NO_SUCH_OVERLOAD, type Result, type Value } from '../values.ts';
import { A, B, func, method, type Implementation, type Options, type Overload } from './overload.ts';

const { bool, int, uint, double, string, bytes, timestamp, duration, list, map } = types;

const NUMBERS = [int, uint, double];
export const ORDERED_TYPES = [...NUMBERS, bool, duration, timestamp, string, bytes];

const unguarded: Options = { unguarded: true };
const isText = (type: Type): boolean => type === string || type === bytes;

function closed(name: string, operands: Type[], implementation: Implementation, options = unguarded): Overload[] {
  return operands.map((type) => func(name, [type, type], type, implementation, options));
}

function ordering(name: string, holds: (order: number) => boolean): Overload[] {
  const implementation = (left: Value, right: Value, run: Run): Result => {
    const order = compare(left, right, run);
    if (typeof order === 'number') return holds(order);
    return isOrdered(left) ? order : mismatch(name, left, false);
  };
  return ORDERED_TYPES.flatMap((left) =>
    (NUMBERS.includes(left) ? NUMBERS : [left]).map((right) =>
      func(name, [left, right], bool, implementation, {
        unguarded: true,
        costIfResolved: isText(left) ? comparisonCost : undefined,
      }),
    ),
  );
}

function size(value: Value, run: Run): Result {
  if (isList(value)) return value.length;
  if (typeof value === 'string') {
    const count = codePointCount(value);
    run.work(value.length >> (count === value.length ? 5 : 0));
    return count;
  }
  if (value instanceof Bytes) return value.value.length;
  return isMap(value) ? mapSize(value, run) : mismatch('size', value, false);
}

function isIn(item: Value, container: Value, run: Run): Result {
  if (isList(container)) return indexOfValue(container, item, run) >= 0;
  return isMap(container) ? mapGet(container, item) !== undefined : NO_SUCH_OVERLOAD;
}

/** cel-go makes a set of a constant list of scalars, and charges nothing for the test. */
function inConstantList([, items]: readonly (Value | undefined)[]): Implementation | undefined {
  if (!isList(items) || items.some((item) => item === null || isList(item) || isMap(item) || item instanceof Bytes))
    return undefined;
  if (!items.every((item) => typeof item === 'string')) return isIn;
  const set = new Set<Value>(items);
  return (item: Value) => set.has(item);
}

const concatenationCost = (left: Value, right: Value, run: Run): number =>
  scanCost(pricedSize(left, run) + pricedSize(right, run));

export const operators: readonly Overload[] = [
  func('_?_:_', [bool, A, A], A),
  func('!_', [bool], bool),
  func('_[_]', [list(A), int], A),
  func('_[_]', [map(A, B), A], B),

  func('_==_', [A, A], bool, equal, { unguarded: true, cost: comparisonCost }),
  func('_!=_', [A, A], bool, (left: Value, right: Value, run: Run) => equal(left, right, run) !== true, {
    unguarded: true,
    cost: comparisonCost,
  }),
  ...ordering('_<_', (order) => order < 0),
  ...ordering('_<=_', (order) => order <= 0),
  ...ordering('_>_', (order) => order > 0),
  ...ordering('_>=_', (order) => order >= 0),

  ...closed('_+_', [string, bytes], add, { unguarded: true, costIfResolved: concatenationCost }),
  ...closed('_+_', [...NUMBERS, duration, list(A)], add),
  func('_+_', [duration, timestamp], timestamp, add, unguarded),
  func('_+_', [timestamp, duration], timestamp, add, unguarded),
  ...closed('_-_', [...NUMBERS, duration], subtract),
  func('_-_', [timestamp, duration], timestamp, subtract, unguarded),
  func('_-_', [timestamp, timestamp], duration, subtract, unguarded),
  ...closed('_*_', NUMBERS, multiply),
  ...closed('_/_', NUMBERS, divide),
  ...closed('_%_', [int, uint], modulo),
  ...[int, double].map((type) => func('-_', [type], type, negate, unguarded)),

  func('@in', [A, list(A)], bool, isIn, {
    unguarded: true,
    costIfResolved: (_: Value, items: Value, run: Run) => pricedSize(items, run),
    specialize: inConstantList,
  }),
  func('@in', [A, map(A, B)], bool, isIn, unguarded),
  ...[func, method].flatMap((declare) =>
    [bytes, list(A), map(A, B), string].map((type) => declare('size', [type], int, size, unguarded)),
  ),
  func('cel.@mapInsert', [map(A, B), map(A, B)], map(A, B)),
];
