import { isJsonObject, type Json, type JsonObject } from '@usher/json';

/** Sets arrive as lists. */
export type Builtin = (...operands: Json[]) => Json;

export function asString(value: Json | undefined): string {
  if (typeof value !== 'string') throw new Error('an operand must be a string');
  return value;
}

export function asInteger(value: Json | undefined): bigint {
  if (typeof value !== 'bigint' && !Number.isInteger(value)) throw new Error('an operand must be an integer');
  return BigInt(value as number | bigint);
}

export function asList(value: Json | undefined): Json[] {
  if (!Array.isArray(value)) throw new Error('an operand must be an array or a set');
  return value;
}

export function asObject(value: Json | undefined): JsonObject {
  if (!isJsonObject(value)) throw new Error('an operand must be an object');
  return value;
}

/** One string, or a collection of them. */
export function asStrings(value: Json | undefined): string[] {
  return typeof value === 'string' ? [value] : asList(value).map(asString);
}

/** The `is_valid` of a parser. */
export function accepts(parse: (text: string) => unknown): Builtin {
  return (value) => {
    try {
      parse(asString(value));
      return true;
    } catch {
      return false;
    }
  };
}

/** A decimal such as `1.5` or `2e3`, times `factor`, with the fraction of the product dropped. */
export function scaleDecimal(decimal: string, factor: bigint): bigint {
  const [, sign, whole = '', fraction = '', exponent = '0'] =
    /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$/.exec(decimal) ?? [];
  if (whole + fraction === '') throw new Error('the amount is not a number');
  const shift = Number(exponent) - fraction.length;
  const product = BigInt(whole + fraction) * factor * (sign === '-' ? -1n : 1n);
  return shift < 0 ? product / 10n ** BigInt(-shift) : product * 10n ** BigInt(shift);
}
