import {
  Boxed,
  Bytes,
  CelError,
  doubleValue,
  isList,
  isMap,
  KeyedMap,
  mapGet,
  mapKeys,
  NO_SUCH_OVERLOAD,
  Optional,
  Struct,
  Uint,
  WholeDouble,
  type AnyMap,
  type List,
  type Value,
} from '../values.ts';
import { compareStrings } from './go-text.ts';
import { ENTRY_WORK, scanCost, type Run } from './run.ts';
import { Duration, Timestamp } from './time.ts';

function numericValue(value: Value): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  return value instanceof WholeDouble || value instanceof Uint ? value.value : undefined;
}

function sign<T>(left: T, right: T): number {
  return left < right ? -1 : left > right ? 1 : 0;
}

/** NaN if either is NaN, and undefined unless both are numbers. Beside a double, an integer is rounded to one. */
function compareNumbers(left: Value, right: Value): number | undefined {
  const [a, b] = [numericValue(left), numericValue(right)];
  if (a === undefined || b === undefined) return undefined;
  if (doubleValue(left) === undefined && doubleValue(right) === undefined) return sign(a, b);
  return Number.isNaN(a) || Number.isNaN(b) ? NaN : sign(Number(a), Number(b));
}

export function isOrdered(value: Value): boolean {
  if (typeof value !== 'object' || numericValue(value) !== undefined) return true;
  return value instanceof Bytes || value instanceof Duration || value instanceof Timestamp;
}

/** -1, 0 or 1. */
export function compare(left: Value, right: Value, run: Run): number | CelError {
  if (typeof left === 'string' && typeof right === 'string') {
    run.work((left.length + right.length) >> 2);
    return compareStrings(left, right);
  }
  const order = compareNumbers(left, right);
  if (order !== undefined) return Number.isNaN(order) ? new CelError('NaN values cannot be ordered') : order;
  if (typeof left === 'boolean' && typeof right === 'boolean') return sign(left, right);
  if (left instanceof Duration && right instanceof Duration) return sign(left.nanos, right.nanos);
  if (left instanceof Timestamp && right instanceof Timestamp) return sign(left.nanos, right.nanos);
  if (!(left instanceof Bytes && right instanceof Bytes)) return NO_SUCH_OVERLOAD;
  run.work(left.value.length >> 4);
  return Buffer.compare(left.value, right.value);
}

/** Values of different types are unequal, but Kubernetes' own types make that an error. */
export function equal(left: Value, right: Value, run: Run): boolean | CelError {
  if (typeof left === 'string') {
    run.work(left.length >> 4);
    return left === right;
  }
  if (typeof left === 'boolean' || left === null || right === null) return left === right;
  if (typeof left === 'number' && typeof right === 'number') return left === right;
  if (isList(left)) return isList(right) && equalLists(left, right, run);
  if (isMap(left)) return isMap(right) && equalMaps(left, right, run);
  if (numericValue(left) !== undefined) return compareNumbers(left, right) === 0;
  if (left instanceof Bytes) return compare(left, right, run) === 0;
  if (left instanceof Struct) {
    return right instanceof Struct && left.typeName === right.typeName && equalMaps(left.fields, right.fields, run);
  }
  if (left instanceof Optional) {
    if (!(right instanceof Optional)) return false;
    if (left.value === undefined || right.value === undefined) return left.value === right.value;
    return equal(left.value, right.value, run);
  }
  run.work((left as Boxed).weight + (right instanceof Boxed ? right.weight : 0));
  return (left as Boxed).equals(right);
}

/** As in cel-go, only a pair that is plainly unequal makes two lists or maps differ. */
function equalLists(left: List, right: List, run: Run): boolean {
  if (left.length !== right.length) return false;
  for (let index = 0; index < left.length; index++) {
    run.work(6);
    if (equal(left[index] as Value, right[index] as Value, run) === false) return false;
  }
  return true;
}

function equalMaps(left: AnyMap, right: AnyMap, run: Run): boolean {
  const keys = keysOf(left, run);
  if (keys.length !== mapSize(right, run)) return false;
  for (const key of keys) {
    run.work(12);
    const other = mapGet(right, key);
    if (other === undefined || equal(mapGet(left, key) as Value, other, run) === false) return false;
  }
  return true;
}

export function keysOf(map: AnyMap, run: Run): Value[] {
  const keys = mapKeys(map);
  // V8 lists the keys of a small object from a cache, and sorts those of a large one each time.
  run.work(keys.length * (keys.length < 128 ? 2 : ENTRY_WORK));
  return keys;
}

export function mapSize(map: AnyMap, run: Run): number {
  return map instanceof KeyedMap ? map.entries.size : keysOf(map, run).length;
}

export function indexOfValue(list: List, wanted: Value, run: Run): number {
  if (typeof wanted === 'string') {
    const found = list.indexOf(wanted);
    run.work((found < 0 ? list.length : found) * (1 + (wanted.length >> 6)));
    return found;
  }
  for (let index = 0; index < list.length; index++) {
    run.work(2);
    if (equal(wanted, list[index] as Value, run) === true) return index;
  }
  return -1;
}

/** The size by which upstream prices a value. It counts UTF-16 units for code points, which needs no scan. */
export function pricedSize(value: Value, run: Run): number {
  if (typeof value === 'string' || isList(value)) return value.length;
  if (typeof value !== 'object') return 1;
  if (isMap(value)) return mapSize(value, run);
  if (value instanceof Bytes) return value.value.length;
  return value instanceof Optional && value.value !== undefined ? pricedSize(value.value, run) : 1;
}

export function comparisonCost(left: Value, right: Value, run: Run): number {
  const rightSize = pricedSize(right, run);
  return rightSize === 0 ? 0 : scanCost(Math.min(pricedSize(left, run), rightSize));
}
