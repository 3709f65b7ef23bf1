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
  if (typeof left !== 'object' || typeof right !== 'object' || left === null || right === null) return false;
  if (Array.isArray(left) || Array.isArray(right)) {
    if (!Array.isArray(left) || !Array.isArray(right) || left.length !== right.length) return false;
    for (let index = 0; index < left.length; index++) if (!jsonEqual(left[index], right[index])) return false;
    return true;
  }
  const keys = Object.keys(right);
  let count = 0;
  for (const key in left) {
    // Equal objects mostly have their keys in one order, which spares asking whether the other has this one.
    if (key !== keys[count++] && !Object.hasOwn(right, key)) return false;
    if (!jsonEqual(left[key], right[key])) return false;
  }
  return count === keys.length;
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
