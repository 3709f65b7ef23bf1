// Rego's values. Parsed JSON is one as it stands, so an input is neither converted nor copied.
import { compareStrings } from '@usher/cel';
import { setOwn } from '@usher/json';
import { ENTRY_WORK, ITEM_WORK, spend, STEP_WORK } from '../meter.ts';
import { compareNumbers, Decimal, isNumber, numberIdentity, type RegoNumber } from './numbers.ts';

export type Value = null | boolean | RegoNumber | string | readonly Value[] | RegoObject | RegoSet;
export type RegoObject = PlainObject | ObjectView;

export interface PlainObject {
  [key: string]: Value;
}

/** An object that is asked for its parts. A host's view may throw, such as to wait: nothing in Rego catches that. */
export abstract class ObjectView {
  abstract get(key: Value): Value | undefined;
  /** In any order. */
  abstract keys(): readonly Value[];
}

/** Up to here, comparing with each member is quicker than hashing. */
const MAX_UNINDEXED = 8;

const indexOf = (members: readonly Value[]): Map<string, number> =>
  new Map(members.map((member, at) => [identity(member), at]));

export class RegoSet {
  /** In the order in which they came. */
  readonly members: Value[] = [];
  private index: Map<string, number> | undefined;
  private ordered: readonly Value[] | undefined;

  constructor(members?: Iterable<Value>) {
    if (members) for (const member of members) this.add(member);
  }

  indexOf(value: Value): number {
    if (this.index) return this.index.get(identity(value)) ?? -1;
    for (let index = 0; index < this.members.length; index++)
      if (equal(this.members[index] as Value, value)) return index;
    return -1;
  }

  has(value: Value): boolean {
    return this.indexOf(value) >= 0;
  }

  /** Only while the set is being built. Gives the member's index. */
  add(value: Value): number {
    spend(ENTRY_WORK);
    const key = this.index && identity(value);
    const found = key === undefined ? this.indexOf(value) : (this.index?.get(key) ?? -1);
    if (found >= 0) return found;
    const index = this.members.push(value) - 1;
    if (key !== undefined) this.index?.set(key, index);
    else if (index === MAX_UNINDEXED) this.index = indexOf(this.members);
    return index;
  }

  sorted(): readonly Value[] {
    return (this.ordered ??= this.members.length < 2 ? this.members : this.members.toSorted(compare));
  }
}

/** An object that has a key other than a string. */
class KeyedObject extends ObjectView {
  private readonly names = new RegoSet();
  private readonly values: Value[] = [];

  get(key: Value): Value | undefined {
    return this.values[this.names.indexOf(key)];
  }

  keys(): readonly Value[] {
    return this.names.members;
  }

  set(key: Value, value: Value): this {
    this.values[this.names.add(key)] = value;
    return this;
  }
}

export const isArray = Array.isArray as (value: unknown) => value is readonly Value[];

export function isObject(value: Value | undefined): value is RegoObject {
  return (
    typeof value === 'object' &&
    value !== null &&
    !isArray(value) &&
    !(value instanceof RegoSet || value instanceof Decimal)
  );
}

/** In Rego's order of values of different types. */
export const TYPE_NAMES = ['null', 'boolean', 'number', 'string', 'array', 'object', 'set'] as const;

/** An index into `TYPE_NAMES`. */
export function rankOf(value: Value): number {
  if (typeof value === 'string') return 3;
  if (typeof value !== 'object') return typeof value === 'boolean' ? 1 : 2;
  if (value === null) return 0;
  return isArray(value) ? 4 : value instanceof RegoSet ? 6 : value instanceof Decimal ? 2 : 5;
}

/** `collection[key]`. */
export function get(collection: Value | undefined, key: Value): Value | undefined {
  if (typeof collection !== 'object' || collection === null) return undefined;
  if (isArray(collection)) return typeof key === 'number' ? collection[key] : undefined;
  if (collection instanceof RegoSet) return collection.has(key) ? key : undefined;
  if (collection instanceof ObjectView) return collection.get(key);
  return typeof key === 'string' && !(collection instanceof Decimal) ? fieldOf(collection, key) : undefined;
}

/** All that a plain object inherits is a function, but for `__proto__`. */
function fieldOf(object: PlainObject, key: string): Value | undefined {
  const found = object[key];
  return typeof found === 'function' || (key === '__proto__' && !Object.hasOwn(object, key)) ? undefined : found;
}

const spendOnKeys = (count: number): void => spend(count * (count > 100 ? ENTRY_WORK : ITEM_WORK));

export function keysOf(object: RegoObject): readonly Value[] {
  const keys = object instanceof ObjectView ? object.keys() : Object.keys(object);
  spendOnKeys(keys.length);
  return keys;
}

export function sortedKeysOf(object: RegoObject): readonly Value[] {
  return keysOf(object).toSorted(compare);
}

/** Ordered by key. */
export function entriesOf(object: RegoObject): [key: Value, value: Value][] {
  return sortedKeysOf(object).map((key) => [key, get(object, key) as Value]);
}

/** Adds to an object that is being built from `{}`. Go on with the result, which may be another object. */
export function put(object: RegoObject, key: Value, value: Value): RegoObject {
  spend(ENTRY_WORK);
  if (object instanceof KeyedObject) return object.set(key, value);
  if (typeof key === 'string') return (setOwn(object as PlainObject, key, value), object);
  const keyed = new KeyedObject();
  for (const [name, held] of Object.entries(object as PlainObject)) keyed.set(name, held);
  return keyed.set(key, value);
}

export function objectOf(entries: Iterable<readonly [Value, Value]>): RegoObject {
  let object: RegoObject = {};
  for (const [key, value] of entries) object = put(object, key, value);
  return object;
}

export function equal(left: Value, right: Value): boolean {
  if (typeof left === 'string') {
    if (left.length > 64) spend(left.length >> 4);
    return left === right;
  }
  return left === right || equalByParts(left, right);
}

/** Apart, so that only the quick tests are copied into each caller. */
function equalByParts(left: Exclude<Value, string>, right: Value): boolean {
  if (isNumber(left)) return isNumber(right) && compareNumbers(left, right) === 0;
  if (typeof left !== 'object' || typeof right !== 'object' || left === null || right === null) return false;
  // Loops, since a closure over `right` would cost every call an allocation.
  if (isArray(left)) {
    if (!isArray(right) || left.length !== right.length) return false;
    spend(STEP_WORK * (left.length + 1));
    for (let index = 0; index < left.length; index++)
      if (!equal(left[index] as Value, right[index] as Value)) return false;
    return true;
  }
  if (left instanceof RegoSet) {
    if (!(right instanceof RegoSet) || left.members.length !== right.members.length) return false;
    spend(ITEM_WORK * (left.members.length + 1));
    for (const member of left.members) if (!right.has(member)) return false;
    return true;
  }
  if (!isObject(right)) return false;
  if (!(left instanceof ObjectView || right instanceof ObjectView)) return equalFields(left, right);
  const keys = keysOf(left);
  for (const key of keys) {
    const other = get(right, key);
    if (other === undefined || !equal(get(left, key) as Value, other)) return false;
  }
  return keys.length === keysOf(right).length;
}

/** `for…in` copies no keys of a small object. It does of a large one, so all are counted and paid for. */
function equalFields(left: PlainObject, right: PlainObject): boolean {
  let count = 0;
  let isAlike = true;
  for (const key in left) {
    count++;
    if (!isAlike) continue;
    const other = fieldOf(right, key);
    isAlike = other !== undefined && equal(left[key] as Value, other);
  }
  spendOnKeys(count);
  return isAlike && count === keysOf(right).length;
}

/** The parts of a collection, in the order in which they are compared. */
function partsOf(collection: readonly Value[] | RegoObject | RegoSet): readonly Value[] {
  if (isArray(collection)) return collection;
  if (collection instanceof RegoSet) return collection.sorted();
  const parts: Value[] = [];
  for (const key of sortedKeysOf(collection)) parts.push(key, get(collection, key) as Value);
  return parts;
}

export function compare(left: Value, right: Value): number {
  spend(STEP_WORK);
  return typeof left === 'number' && typeof right === 'number' ? Math.sign(left - right) : compareByParts(left, right);
}

function compareByParts(left: Value, right: Value): number {
  const order = rankOf(left) - rankOf(right);
  if (order !== 0 || left === null) return order;
  if (typeof left === 'string') {
    spend(ITEM_WORK + ((left.length + (right as string).length) >> 2));
    return compareStrings(left, right as string);
  }
  if (typeof left === 'boolean') return Number(left) - Number(right);
  if (isNumber(left)) return compareNumbers(left, right as RegoNumber);
  const [ones, others] = [partsOf(left), partsOf(right as typeof left)];
  for (let index = 0; index < ones.length && index < others.length; index++) {
    const found = compare(ones[index] as Value, others[index] as Value);
    if (found !== 0) return found;
  }
  return ones.length - others.length;
}

/** A text that equal values share, and no others. */
function identity(value: Value): string {
  spend(typeof value === 'string' ? ITEM_WORK + value.length : ITEM_WORK);
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (isNumber(value)) return numberIdentity(value);
  if (typeof value !== 'object' || value === null) return String(value);
  const parts = partsOf(value).map(identity).join();
  spend(parts.length >> 2);
  return `${rankOf(value)}(${parts})`;
}
