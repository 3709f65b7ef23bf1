// Everything that generated code may call.
import { absorb } from '../builtins/builtin.ts';
import { RegoError, type Place } from '../errors.ts';
import { spend } from '../meter.ts';
import { typeOf } from '../values/types.ts';
import {
  compare,
  equal,
  get,
  isArray,
  isObject,
  keysOf,
  objectOf,
  put,
  RegoSet,
  sortedKeysOf,
  type RegoObject,
  type Value,
} from '../values/value.ts';

function conflict(reason: string, at: Place): never {
  throw new RegoError('eval_conflict_error', reason, at);
}

const NO_KEYS: readonly Value[] = [];
const KEYS_NOT_UNIQUE = 'object keys must be unique';

/** The object of rules whose heads have keys. A rule may add to a level that keys made, but not to another's value. */
class ObjectRule {
  private readonly keys = new RegoSet();
  private readonly entries: (ObjectRule | { value: Value } | { members: RegoSet })[] = [];

  add(path: readonly Value[], value: Value, contains: boolean, at: Place): void {
    const [key, ...rest] = path as [Value, ...Value[]];
    const entry = (this.entries[this.keys.add(key)] ??=
      rest.length > 0 ? new ObjectRule() : contains ? { members: new RegoSet() } : { value });
    if (rest.length > 0 && entry instanceof ObjectRule) entry.add(rest, value, contains, at);
    else if (rest.length === 0 && contains && 'members' in entry) entry.members.add(value);
    else if (rest.length > 0 || contains || !('value' in entry) || !equal(entry.value, value))
      conflict(KEYS_NOT_UNIQUE, at);
  }

  finish(): RegoObject {
    return objectOf(
      this.entries.map((entry, index) => [
        this.keys.members[index] as Value,
        entry instanceof ObjectRule ? entry.finish() : 'value' in entry ? entry.value : entry.members,
      ]),
    );
  }
}

export const SUPPORT = {
  spend,
  absorb,
  typeOf,
  isString: (value: Value): boolean => typeof value === 'string',
  lengthOf: (value: Value): number => (typeof value === 'string' ? value.length : 0),
  get,
  equal,
  compare,
  isArray,
  isObject,
  objectOf,
  RegoSet,
  ObjectRule,
  sizeOf: (object: RegoObject): number => keysOf(object).length,
  isCollection: (value: Value): boolean => isArray(value) || value instanceof RegoSet || isObject(value),

  /** Of anything but an array. */
  keysToVisit(collection: Value, inOrder: boolean): readonly Value[] {
    if (collection instanceof RegoSet) return inOrder ? collection.sorted() : collection.members;
    return isObject(collection) ? (inOrder ? sortedKeysOf : keysOf)(collection) : NO_KEYS;
  },
  memberAt: (collection: Value, key: Value): Value | undefined =>
    collection instanceof RegoSet ? key : get(collection, key),

  putOnce(object: RegoObject, key: Value, value: Value, at: Place): RegoObject {
    const held = get(object, key);
    return held === undefined ? put(object, key, value) : equal(held, value) ? object : conflict(KEYS_NOT_UNIQUE, at);
  },
  /** The one value of a rule or of a call. */
  agree(held: Value | undefined, value: Value, isFunction: boolean, at: Place): Value {
    if (held === undefined || equal(held, value)) return held ?? value;
    return conflict(
      isFunction
        ? 'functions must not produce multiple outputs for same inputs'
        : 'complete rules must not produce multiple outputs',
      at,
    );
  },
};
