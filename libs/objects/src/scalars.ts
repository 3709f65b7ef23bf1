import type { Json } from '@usher/json';
import { draftOf } from './draft.ts';
import { canonicalQuantity } from './quantity.ts';
import type { ScalarName } from './schema/types.ts';

interface Scalar {
  /** For a message. */
  expected: string;
  /** What a null in a list or a map becomes. */
  zero: Json;
  /** The value as the server writes it back, or undefined if it cannot read it. */
  decode(value: Json): Json | undefined;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

function integer(value: Json, bits: number): Json | undefined {
  if (typeof value === 'bigint') return BigInt.asIntN(bits, value) === value ? value : undefined;
  const limit = 2 ** (bits - 1);
  return typeof value === 'number' && Number.isInteger(value) && value >= -limit && value < limit ? value : undefined;
}

function time(value: Json, withMicroseconds: boolean): Json | undefined {
  const [, seconds, fraction = '', zone] = (typeof value === 'string' && RFC_3339.exec(value)) || [];
  const instant = new Date(`${seconds}${zone}`);
  if (Number.isNaN(instant.getTime()) || (withMicroseconds && fraction.length !== 6)) return undefined;
  return `${instant.toISOString().slice(0, -5)}${withMicroseconds ? `.${fraction}` : ''}Z`;
}

function bytes(value: Json): Json | undefined {
  if (typeof value !== 'string') return undefined;
  const text = value.replace(/[\r\n]/g, '');
  return text.length % 4 === 0 && BASE64.test(text) ? Buffer.from(text, 'base64').toString('base64') : undefined;
}

const ofType = (type: string) => (value: Json) => (typeof value === type ? value : undefined);
const A_QUANTITY = 'a quantity, such as 500m or 1Gi';

export const SCALARS: Readonly<Record<ScalarName, Scalar>> = {
  string: { expected: 'a string', zero: '', decode: ofType('string') },
  bool: { expected: 'true or false', zero: false, decode: ofType('boolean') },
  int32: { expected: 'an integer of 32 bits', zero: 0, decode: (value) => integer(value, 32) },
  int64: { expected: 'an integer', zero: 0, decode: (value) => integer(value, 64) },
  number: { expected: 'a number', zero: 0, decode: (value) => ofType('number')(value) ?? ofType('bigint')(value) },
  bytes: { expected: 'base64', zero: null, decode: bytes },
  time: { expected: 'a time, such as 2030-01-31T12:00:00Z', zero: null, decode: (value) => time(value, false) },
  microtime: { expected: 'a time with microseconds', zero: null, decode: (value) => time(value, true) },
  quantity: { expected: A_QUANTITY, zero: '0', decode: (value) => canonicalQuantity(value, 'nano') },
  milli: { expected: A_QUANTITY, zero: '0', decode: (value) => canonicalQuantity(value, 'milli') },
  intorstring: {
    expected: 'an integer or a string',
    zero: 0,
    decode: (value) => (typeof value === 'string' ? value : integer(value, 32)),
  },
  any: { expected: 'anything', zero: null, decode: draftOf },
};
