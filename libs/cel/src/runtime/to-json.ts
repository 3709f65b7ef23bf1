import { MAX_JSON_DEPTH, setOwn, type Json, type JsonObject } from '@usher/json';
import {
  Bytes,
  CelError,
  int,
  isList,
  isMap,
  mapEntries,
  Optional,
  Struct,
  typeNameOf,
  Uint,
  WholeDouble,
  type Value,
} from '../values.ts';
import { formatValue } from './print.ts';
import { Duration, Timestamp } from './time.ts';

/**
 * A value may hold one part many times over, so its JSON can be far larger than the cost of making it.
 * This counts characters and 12 for any other value, and is well above what etcd stores.
 */
const MAX_SIZE = 14_000_000;

/** Objects and maps become JSON objects, at any depth. A value that JSON cannot hold is an error. */
export function toJson(value: Value): Json | CelError {
  return convert(value, 0, { size: 0 });
}

function convert(value: Value, depth: number, total: { size: number }): Json | CelError {
  total.size += typeof value === 'string' ? value.length + 3 : value instanceof Bytes ? value.value.length : 12;
  if (total.size > MAX_SIZE || depth > MAX_JSON_DEPTH) return new CelError('value is too large to convert to JSON');
  if (value instanceof Struct) return convert(value.fields, depth, total);
  if (value instanceof Optional) {
    return value.value === undefined ? new CelError('optional.none() dereference') : convert(value.value, depth, total);
  }
  if (isList(value)) {
    const list: Json[] = [];
    for (const item of value) {
      const converted = convert(item, depth + 1, total);
      if (converted instanceof CelError) return converted;
      list.push(converted);
    }
    return list;
  }
  if (!isMap(value)) return convertScalar(value);
  const object: JsonObject = {};
  for (const [key, item] of mapEntries(value)) {
    if (typeof key !== 'string')
      return new CelError(`map key ${formatValue(key)} is of type ${typeNameOf(key)}, not string`);
    total.size += key.length;
    const converted = convert(item, depth + 1, total);
    if (converted instanceof CelError) return converted;
    setOwn(object, key, converted);
  }
  return object;
}

function convertScalar(value: Value): Json | CelError {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    return new CelError(`cannot convert ${formatValue(value)} to JSON`);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof WholeDouble) return value.value;
  if (value instanceof Uint) return value.value < 2n ** 63n ? int(value.value) : Number(value.value);
  if (value instanceof Bytes) return value.value.toString('base64');
  if (value instanceof Duration || value instanceof Timestamp) return value.toString();
  return new CelError(`cannot convert a value of type ${typeNameOf(value)} to JSON`);
}
