import {
  Boxed,
  Bytes,
  CelError,
  doubleValue,
  isList,
  isMap,
  mapEntries,
  Optional,
  Struct,
  Uint,
  type Result,
  type Value,
} from '../values.ts';
import { goFloat, goQuote } from './go-text.ts';

/** A value as CEL source would write it, cut to about `maxLength` characters. */
export function formatValue(value: Result, maxLength = 200): string {
  if (value instanceof CelError) return `error: ${value.message}`;
  let text = '';
  for (const piece of pieces(value, maxLength)) {
    text += piece;
    if (text.length > maxLength) return `${text.slice(0, maxLength)}…`;
  }
  return text;
}

/** Lazy, so that a huge value costs no more than the part that is shown. */
function* pieces(value: Value, maxLength: number): Generator<string> {
  if (isList(value)) {
    yield '[';
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ', ';
      yield* pieces(item, maxLength);
    }
    yield ']';
  } else if (isMap(value) || value instanceof Struct) {
    const isStruct = value instanceof Struct;
    yield isStruct ? `${value.typeName}{` : '{';
    for (const [index, [key, item]] of mapEntries(isStruct ? value.fields : value).entries()) {
      if (index > 0) yield ', ';
      yield* isStruct ? [key as string] : pieces(key, maxLength);
      yield ': ';
      yield* pieces(item, maxLength);
    }
    yield '}';
  } else if (value instanceof Optional) {
    yield value.value === undefined ? 'optional.none(' : 'optional.of(';
    if (value.value !== undefined) yield* pieces(value.value, maxLength);
    yield ')';
  } else {
    yield scalarText(value, maxLength);
  }
}

function scalarText(value: Value, maxLength: number): string {
  const float = doubleValue(value);
  if (float !== undefined) return goFloat(float, 21).replace(/^-?\d+$/, '$&.0');
  if (typeof value === 'string') return goQuote(value.slice(0, maxLength));
  if (value instanceof Uint) return `${value.value}u`;
  if (value instanceof Bytes) {
    const escape = (byte: string): string => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`;
    return `b"${value.value.toString('latin1', 0, maxLength).replace(/[^ -~]|["\\]/g, escape)}"`;
  }
  return value instanceof Boxed ? value.describe() : String(value as boolean | number | bigint | null);
}
