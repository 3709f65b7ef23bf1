// Strict decoding with Go's meaning: null is the same as absent, and a list's null item is the zero value.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { isBase64 } from '../documents/yaml-scalars.ts';
import { quote, type Field } from './field.ts';
import { didYouMean } from './suggest.ts';

/** Gives the defaulted form of a value, or undefined to leave the field out. It gets null for an absent field. */
export type Decoder = (value: Json, field: Field) => Json | undefined;

function describe(value: Json): string {
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return typeof value === 'bigint' ? 'a number' : `a ${typeof value}`;
}

function hintFor(expected: string, value: Json): string | undefined {
  if (expected === 'a list') return 'start each item with "- "';
  if (expected !== 'a string')
    return typeof value === 'string' && expected !== 'a mapping' ? 'leave out quotes and units' : undefined;
  return typeof value === 'boolean'
    ? 'put it in quotes: YAML reads true, yes, no, on, off, y and n as booleans'
    : 'put it in quotes';
}

function typed<T extends Json>(
  expected: string,
  accepts: (value: Json) => value is T,
  read: (value: T, field: Field) => Json | undefined = (value) => value,
): Decoder {
  return (value, field) => {
    if (value === null) return undefined;
    if (accepts(value)) return read(value, field);
    field.unreadable(`must be ${expected}, not ${describe(value)}`, hintFor(expected, value));
    return undefined;
  };
}

const isString = (value: Json): value is string => typeof value === 'string';
const isNumber = (value: Json): value is number | bigint => typeof value === 'number' || typeof value === 'bigint';

export function withDefault(decoder: Decoder, fallback: Json): Decoder {
  return (value, field) => decoder(value, field) ?? decoder(fallback, field) ?? fallback;
}

/** A string for which empty differs from absent: a pointer in Go. */
export const literal = typed('a string', isString);

/** A string that is left out when empty. */
export const text = typed('a string', isString, (value) => value || undefined);

/** A string that is empty when absent. */
export const string = withDefault(literal, '');

/** A string with a syntax of its own. `parse` gives undefined for a text that it cannot read. */
export function formatted(expected: string, parse: (text: string) => Json | undefined): Decoder {
  return typed('a string', isString, (value, field) => {
    const parsed = parse(value);
    if (parsed === undefined) field.unreadable(`must be ${expected}`);
    return parsed === '' ? undefined : parsed;
  });
}

export const base64 = formatted('base64, padded with "="', (value) => (isBase64(value) ? value : undefined));

export const time = formatted('a time such as 2025-01-02T03:04:05Z', (value) =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/.test(value) && !Number.isNaN(Date.parse(value))
    ? value
    : undefined,
);

export const boolean = typed('true or false', (value) => typeof value === 'boolean');

export function integer(bits: 32 | 64): Decoder {
  return typed('an integer', isNumber, (value, field) => {
    const whole = typeof value === 'bigint' || Number.isInteger(value);
    if (whole && BigInt.asIntN(bits, BigInt(value)) === BigInt(value)) return value;
    field.unreadable(`must be an integer of ${bits} bits, not ${value}`);
    return undefined;
  });
}

export const anything: Decoder = (value) => value ?? undefined;
export const anyMapping = typed('a mapping', isJsonObject);

/** Checks a field and leaves it out. */
export function ignored(decoder: Decoder): Decoder {
  return (value, field) => void decoder(value, field);
}

export function list(item: Decoder): Decoder {
  return typed('a list', Array.isArray as (value: Json) => value is Json[], (items, field) =>
    items.length === 0
      ? undefined
      : items.map((value, index) => item(value, field.at(index)) ?? item({}, field.at(index)) ?? null),
  );
}

export const strings = list(string);

export const stringMap = typed('a mapping', isJsonObject, (mapping, field) => {
  const result: JsonObject = {};
  for (const [key, value] of Object.entries(mapping)) setOwn(result, key, string(value, field.at(key)) ?? '');
  return Object.keys(result).length === 0 ? undefined : result;
});

/** A struct that is left out when absent. */
export function struct(fields: Record<string, Decoder>): Decoder {
  const names = Object.keys(fields);
  return typed('a mapping', isJsonObject, (mapping, field) => {
    for (const key of Object.keys(mapping)) {
      if (Object.hasOwn(fields, key)) continue;
      const hint = didYouMean(key, names) ?? `check its indentation; the fields here are ${names.join(', ')}`;
      field.at(key).error(`unknown field ${quote(key)}`, { hint, within: 'key', unknown: true });
    }
    const result: JsonObject = {};
    for (const name of names) {
      const value = (fields[name] as Decoder)(getOwn(mapping, name) ?? null, field.at(name));
      if (value !== undefined) result[name] = value;
    }
    return result;
  });
}

/** A struct that has its defaults when absent. */
export function inlineStruct(fields: Record<string, Decoder>): Decoder {
  return withDefault(struct(fields), {});
}
