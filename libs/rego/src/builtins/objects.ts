import { fail } from '../errors.ts';
import { spend, STEP_WORK } from '../meter.ts';
import { ANY, ARRAY, COLLECTION, OBJECT, SET } from '../values/types.ts';
import {
  entriesOf,
  equal,
  get,
  isArray,
  isObject,
  keysOf,
  objectOf,
  RegoSet,
  type RegoObject,
  type Value,
} from '../values/value.ts';
import { builtin, itemsOf, type Library } from './builtin.ts';

type Collection = readonly Value[] | RegoSet | RegoObject;

function pick(object: RegoObject, keys: Collection, listed: boolean): RegoObject {
  const names = new RegoSet(isObject(keys) ? keysOf(keys) : itemsOf(keys));
  return objectOf(entriesOf(object).filter(([key]) => names.has(key) === listed));
}

function union(left: RegoObject, right: RegoObject): RegoObject {
  const merged = entriesOf(right).map(([key, value]): [Value, Value] => {
    const held = get(left, key);
    return [key, isObject(held) && isObject(value) ? union(held, value) : value];
  });
  return objectOf([...entriesOf(left), ...merged]);
}

/** Undefined for values that cannot be compared. An array must lie in the other in one piece. */
function isSubset(whole: Value | undefined, part: Value): boolean | undefined {
  if (isObject(whole) && isObject(part)) {
    return entriesOf(part).every(([key, value]) => {
      const held = get(whole, key);
      return (
        held !== undefined &&
        (equal(held, value) || (isArray(held) === isArray(value) && isSubset(held, value) === true))
      );
    });
  }
  if (part instanceof RegoSet && (isArray(whole) || whole instanceof RegoSet)) {
    const members = isArray(whole) ? new RegoSet(whole) : whole;
    return itemsOf(part).every((member) => members.has(member));
  }
  if (!isArray(whole) || !isArray(part)) return undefined;
  const fitsAt = (start: number): boolean =>
    part.every((item, index) => (spend(STEP_WORK), equal(item, whole[start + index] as Value)));
  for (let start = 0; start + part.length <= whole.length; start++) if (fitsAt(start)) return true;
  return false;
}

export const OBJECTS: Library = {
  'object.get': builtin([OBJECT, ANY, ANY], ANY, (object, key, fallback) => {
    const found = isArray(key) ? itemsOf(key).reduce<Value | undefined>(get, object) : get(object, key);
    return found === undefined ? fallback : found;
  }),
  'object.keys': builtin([OBJECT], SET, (object) => new RegoSet(keysOf(object))),
  'object.filter': builtin([OBJECT, COLLECTION], ANY, (object, keys) => pick(object, keys, true)),
  'object.remove': builtin([OBJECT, COLLECTION], ANY, (object, keys) => pick(object, keys, false)),
  'object.union': builtin([OBJECT, OBJECT], ANY, union),
  'object.union_n': builtin([ARRAY], ANY, (objects) =>
    itemsOf(objects).reduce<RegoObject>(
      (all, next) => union(all, isObject(next) ? next : fail('operand 1 must be an array of objects')),
      {},
    ),
  ),
  'object.subset': builtin(
    [COLLECTION, COLLECTION],
    ANY,
    (whole, part) => isSubset(whole, part) ?? fail('both arguments must be of the same type, or an array and a set'),
  ),
};
