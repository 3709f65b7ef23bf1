import { getOwn } from '@usher/json';
import {
  CelError,
  doubleValue,
  isInt,
  isList,
  isMap,
  LazyFields,
  mapGet,
  Optional,
  Struct,
  typeNameOf,
  Uint,
  type List,
  type Result,
  type Value,
} from '../values.ts';
import { goFloat } from './go-text.ts';

/** `%v`, for the values that can be keys. Others, which may be large, show as their type. */
export function keyText(key: Value): string {
  const float = doubleValue(key);
  if (float !== undefined) return goFloat(float, 21);
  if (key instanceof Uint) return String(key.value);
  return typeof key === 'object' && key !== null ? typeNameOf(key) : String(key);
}

/** `%T`, which some of cel-go's messages show. */
export function goTypeName(value: Value): string {
  if (isList(value)) return '*types.baseList';
  if (isMap(value)) return '*types.baseMap';
  if (value instanceof Optional) return '*types.Optional';
  if (value === null) return 'types.Null';
  const name = typeNameOf(value).replace(/.*\./, '');
  return `types.${name.charAt(0).toUpperCase()}${name.slice(1)}`;
}

const NATIVE_NAMES = new Map([
  ['int', 'int64'],
  ['uint', 'uint64'],
  ['double', 'float64'],
  ['bool', 'bool'],
  ['null_type', '<nil>'],
  ['list', '[]interface {}'],
  ['map', 'map[string]interface {}'],
]);

/** `%T` of a value as it was parsed from JSON. */
export function nativeTypeName(value: Value): string {
  return NATIVE_NAMES.get(typeNameOf(value)) ?? goTypeName(value);
}

export function invalidKey(key: Value, nameOf = nativeTypeName): CelError | undefined {
  if (typeof key !== 'object' || key instanceof Uint || doubleValue(key) !== undefined) return undefined;
  return new CelError(`invalid qualifier type: ${nameOf(key)}`);
}

function listItem(list: List, key: Value): Result | undefined {
  if (isInt(key)) return list[Number(key)];
  const index = key instanceof Uint ? Number(key.value) : doubleValue(key);
  if (index === undefined) return new CelError(`unsupported index type '${typeNameOf(key)}' in list`);
  const isIndex = Number.isInteger(index) && Math.abs(index) < 2 ** 63;
  return isIndex ? list[index] : new CelError(`unsupported index value ${keyText(key)} in list`);
}

/** `container[?key]`, with undefined for none. A value that has no fields has none of this one. */
export function lookUp(container: Value, key: Value): Result | undefined {
  if (container instanceof LazyFields) {
    return typeof key === 'string' && container.names.includes(key) ? container.read(key) : undefined;
  }
  if (container instanceof Optional) return container.value === undefined ? undefined : lookUp(container.value, key);
  const invalid = invalidKey(key);
  if (invalid) return invalid;
  if (isList(container)) return listItem(container, key);
  if (isMap(container)) return mapGet(container, key);
  return container instanceof Struct && typeof key === 'string' ? getOwn(container.fields, key) : undefined;
}

/** `container[key]` and `container.key`. */
export function select(container: Value, key: Value): Result {
  const found = lookUp(container, key);
  if (container instanceof Optional) return found instanceof CelError ? found : new Optional(found);
  if (found !== undefined) return found;
  if (container instanceof Struct && container.typeName === 'JSONPatch' && key !== 'value') return '';
  return new CelError(`${isList(container) ? 'index out of bounds' : 'no such key'}: ${keyText(key)}`);
}

export function resolveBinding(binding: Result | (() => Result) | undefined, name: string): Result {
  if (binding === undefined) return new CelError(`no such attribute(s): ${name}`);
  return typeof binding === 'function' ? binding() : binding;
}
