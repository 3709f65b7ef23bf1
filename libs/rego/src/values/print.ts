import { goQuote } from '@usher/cel';
import { setOwn, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { ITEM_WORK, spend } from '../meter.ts';
import { Decimal, isNumber, numberText, toDouble } from './numbers.ts';
import { entriesOf, get, isArray, RegoSet, sortedKeysOf, type Value } from './value.ts';

/** A value as it is written in Rego. */
export function show(value: Value, quote: (text: string) => string = goQuote): string {
  spend(ITEM_WORK);
  if (typeof value === 'string') {
    const isPlain = !/[^ !#-[\]-~]/.test(value);
    spend(value.length * (isPlain ? 2 : 16));
    return isPlain ? `"${value}"` : quote(value);
  }
  if (isNumber(value)) return numberText(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (isArray(value)) return `[${showItems(value, quote)}]`;
  if (value instanceof RegoSet) return value.members.length === 0 ? 'set()' : `{${showItems(value.sorted(), quote)}}`;
  const entries: string[] = [];
  for (const [key, item] of entriesOf(value)) entries.push(`${show(key, quote)}: ${show(item, quote)}`);
  return `{${join(entries, ', ')}}`;
}

function showItems(items: readonly Value[], quote: (text: string) => string): string {
  return join(
    items.map((item) => show(item, quote)),
    ', ',
  );
}

/** `join` that pays for its result first. */
export function join(parts: readonly string[], separator = ''): string {
  let work = 0;
  for (const part of parts) work += part.length + separator.length + 1;
  spend(work);
  return parts.length === 1 ? (parts[0] as string) : parts.join(separator);
}

/** JSON has only strings for keys. */
export function keyText(key: Value): string {
  return typeof key === 'string' ? key : stringifyJson(toJson(key));
}

/** A set becomes a sorted array. */
export function toJson(value: Value): Json {
  spend(typeof value === 'string' ? ITEM_WORK + value.length : ITEM_WORK);
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Decimal) return toDouble(value);
  if (isArray(value)) return value.map(toJson);
  if (value instanceof RegoSet) return value.sorted().map(toJson);
  const object: JsonObject = {};
  for (const key of sortedKeysOf(value)) setOwn(object, keyText(key), toJson(get(value, key) as Value));
  return object;
}
