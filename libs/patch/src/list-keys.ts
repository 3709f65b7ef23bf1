import { canonicalJson, getOwn, isJsonObject, type Json } from '@usher/json';
import type { ListShape } from './schema.ts';

/** Why an item has no key. */
export interface KeyProblem {
  readonly problem: string;
}

/** What identifies an item of a keyed list or a set, written as upstream writes it in paths: `[name="app"]`. */
export function keyOf(item: Json, { keys = [], defaults = {} }: ListShape): string | KeyProblem {
  if (keys.length === 0) {
    if (typeof item !== 'object') return `[=${canonicalJson(item)}]`;
    if (Array.isArray(item)) return { problem: 'not supported: associative list with lists as elements' };
    const what = item === null ? 'an explicit null' : 'a map type';
    return { problem: `associative list without keys has an element that's ${what}` };
  }
  if (!isJsonObject(item)) {
    return {
      problem: `associative list with keys may not have ${item === null ? 'a null element' : 'non-map elements'}`,
    };
  }

  const parts: string[] = [];
  for (const key of keys) {
    const value = Object.hasOwn(item, key) ? item[key] : getOwn(defaults, key);
    if (value !== undefined) parts.push(`${key}=${canonicalJson(value)}`);
  }
  if (parts.length > 0) return `[${parts.join()}]`;
  const names = keys.map((key) => JSON.stringify(key)).join(' ');
  return {
    problem: `associative list with keys has an element that omits all key fields [${names}] (and doesn't have default values for any key fields)`,
  };
}
