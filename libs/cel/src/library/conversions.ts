import { isUtf8 } from 'node:buffer';
import { checkedInt, checkedUint, INT_OVERFLOW, UINT_OVERFLOW } from '../runtime/arithmetic.ts';
import { goFloat } from '../runtime/go-text.ts';
import { scanCost, type Run } from '../runtime/run.ts';
import { parseDuration, parseTimestamp, SECOND, timestamp, type Duration, type Timestamp } from '../runtime/time.ts';
import { types, type Type } from '../types.ts';
import {
  Bytes,
  CelError,
  double,
  doubleValue,
  int,
  typeNameOf,
  TypeValue,
  Uint,
  type Int,
  type Result,
  type Value,
} from '../values.ts';
import { A, func, type Overload } from './overload.ts';

export const CONVERSION_NAMES = new Set('bool bytes double duration dyn int string timestamp type uint'.split(' '));

const identity = (value: Value): Value => value;
const float = (value: Value): number => doubleValue(value) as number;

const BOOLS = new Map([
  ...['1', 't', 'T', 'true', 'TRUE', 'True'].map((text) => [text, true] as const),
  ...['0', 'f', 'F', 'false', 'FALSE', 'False'].map((text) => [text, false] as const),
]);

function parseInteger(text: string, form: RegExp, checked: (value: bigint) => Result): Result | undefined {
  const value = form.test(text) && Math.abs(Number(text)) < 1e20 ? checked(BigInt(text)) : undefined;
  return value instanceof CelError ? undefined : value;
}

/** Go's `strconv.ParseFloat`. */
function parseDouble(text: string): Value | undefined {
  if (/^nan$/i.test(text)) return NaN;
  const [sign, unsigned] = [text.startsWith('-') ? -1 : 1, text.replace(/^[+-]/, '')];
  if (/^inf(inity)?$/i.test(unsigned)) return sign * Infinity;
  // Underscores may separate digits.
  const body = /(?<![\da-fx])_|_(?![\da-f])/i.test(unsigned) ? '' : unsigned.replaceAll('_', '');
  const [, whole, fraction = '', power] = /^0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i.exec(body) ?? [];
  let value = /^(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(body) && !/e_|_e/i.test(unsigned) ? Number(body) : NaN;
  if (whole !== undefined) value = parseInt(whole + fraction, 16) * 2 ** (Number(power) - 4 * fraction.length);
  return Number.isFinite(value) ? double(sign * value) : undefined;
}

function fromString(name: string, result: Type, parse: (text: string) => Result | undefined): Overload {
  const failure = new CelError(`type conversion error from 'string' to '${result.name}'`);
  return func(name, [types.string], result, (text: string, run: Run) => {
    run.work(text.length * (result === types.duration ? 32 : 2));
    return parse(text) ?? failure;
  });
}

export function decodeBytes({ value }: Bytes, run: Run): string | CelError {
  run.work(value.length);
  return isUtf8(value) ? value.toString() : new CelError('invalid UTF-8 in bytes, cannot convert to string');
}

function encodeString(text: string, run: Run): Bytes {
  run.work(text.length);
  return new Bytes(Buffer.from(text));
}

export const conversions: readonly Overload[] = [
  ...(['bool', 'bytes', 'double', 'duration', 'int', 'string', 'timestamp', 'uint'] as const).map((name) =>
    func(name, [types[name]], types[name], identity),
  ),
  func('dyn', [A], types.dyn, identity),
  func('type', [A], types.type(A), (value: Value) => new TypeValue(typeNameOf(value))),

  fromString('bool', types.bool, (text) => BOOLS.get(text)),
  func('bytes', [types.string], types.bytes, encodeString, { costIfResolved: (text: string) => scanCost(text.length) }),

  func('double', [types.int], types.double, (value: Int) => double(Number(value) + 0)),
  func('double', [types.uint], types.double, ({ value }: Uint) => double(Number(value))),
  fromString('double', types.double, parseDouble),

  func('int', [types.double], types.int, (value: Value) =>
    Math.abs(float(value)) < 2 ** 63 ? int(BigInt(Math.trunc(float(value)))) : INT_OVERFLOW,
  ),
  func('int', [types.uint], types.int, ({ value }: Uint) => checkedInt(value)),
  func('int', [types.duration], types.int, ({ nanos }: Duration) => int(nanos)),
  func('int', [types.timestamp], types.int, ({ seconds }: Timestamp) => seconds),
  fromString('int', types.int, (text) => parseInteger(text, /^[+-]?\d+$/, checkedInt)),

  func('uint', [types.double], types.uint, (value: Value) =>
    float(value) >= 0 && float(value) < 2 ** 64 ? new Uint(BigInt(Math.trunc(float(value)))) : UINT_OVERFLOW,
  ),
  func('uint', [types.int], types.uint, (value: Int) => checkedUint(BigInt(value))),
  fromString('uint', types.uint, (text) => parseInteger(text, /^\d+$/, checkedUint)),

  ...[types.bool, types.int, types.duration, types.timestamp].map((type) =>
    func('string', [type], types.string, (value: boolean | Int | Duration | Timestamp) => value.toString()),
  ),
  func('string', [types.uint], types.string, ({ value }: Uint) => String(value)),
  func('string', [types.double], types.string, (value: Value) => goFloat(float(value))),
  func('string', [types.bytes], types.string, decodeBytes, {
    costIfResolved: ({ value }: Bytes) => scanCost(value.length),
  }),

  fromString('duration', types.duration, parseDuration),
  func(
    'duration',
    [types.int],
    types.duration,
    () => new CelError("type conversion error from 'int' to 'google.protobuf.Duration'"),
  ),
  fromString('timestamp', types.timestamp, parseTimestamp),
  func('timestamp', [types.int], types.timestamp, (seconds: Int) => timestamp(BigInt(seconds) * SECOND)),
];
