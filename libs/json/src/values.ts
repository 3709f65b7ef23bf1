/** Integers beyond 2^53 are bigints, and only those. Any key, `__proto__` too, may be an own key. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a key without falling through to `Object.prototype`. */
export function getOwn<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a key without calling the `__proto__` setter. */
export function setOwn<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function jsonEqual(left: Json | undefined, right: Json | undefined): boolean {
  if (left === right) return true;
  if (Array.isArray(left)) {
    return Array.isArray(right) && left.length === right.length && left.every((item, i) => jsonEqual(item, right[i]));
  }
  if (!isJsonObject(left) || !isJsonObject(right)) return false;
  const keys = Object.keys(left);
  return keys.length === Object.keys(right).length && keys.every((key) => jsonEqual(left[key], getOwn(right, key)));
}

/** Whether two values would be written alike: equal, and with their keys in the same order. */
export function sameJsonText(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left !== 'object' || typeof right !== 'object' || left === null || right === null) return false;
  if (Array.isArray(left) || Array.isArray(right)) {
    const isAsLong = Array.isArray(left) && Array.isArray(right) && left.length === right.length;
    return isAsLong && left.every((item, index) => sameJsonText(item, right[index]));
  }
  const keys = Object.keys(right);
  let index = 0;
  for (const key in left) {
    if (key !== keys[index++] || !sameJsonText((left as JsonObject)[key], (right as JsonObject)[key])) return false;
  }
  return index === keys.length;
}

/** Undefined for anything but an object that has the field. */
export const fieldOf = (value: Json | undefined, name: string): Json | undefined =>
  isJsonObject(value) ? getOwn(value, name) : undefined;
