import { fail } from '../errors.ts';
import { ENTRY_WORK, spend } from '../meter.ts';
import {
  add,
  divide,
  fromBigInt,
  multiply,
  numberText,
  ratioOf,
  subtract,
  type RegoNumber,
} from '../values/numbers.ts';
import { ARRAY, either, ITEMS, NUMBER, SET, STRING } from '../values/types.ts';
import { RegoSet, type Value } from '../values/value.ts';
import { asInt, asInteger, asNumber, builtin, itemsOf, type Library, type Signature } from './builtin.ts';
import { difference } from './collections.ts';

/** Keeps an integer near the size of those that can be written. */
const MAX_BITS = 3300;

/** `adjust` gives what to add to the quotient, from the remainder. */
function rounding(adjust: (rest: bigint, denominator: bigint) => number): Signature {
  return builtin([NUMBER], NUMBER, (value) => {
    if (Number.isSafeInteger(value)) return value;
    const [numerator, denominator] = ratioOf(value);
    return fromBigInt(numerator / denominator + BigInt(adjust(numerator % denominator, denominator)));
  });
}

function integers(operation: (left: bigint, right: bigint) => bigint): Signature {
  return builtin([NUMBER, NUMBER], NUMBER, (left, right) => {
    const result = fromBigInt(operation(asInteger(left), asInteger(right)));
    spend(typeof result === 'bigint' ? MAX_BITS : ENTRY_WORK);
    return typeof result === 'bigint' && BigInt.asIntN(MAX_BITS, result) !== result
      ? fail('the result is out of range')
      : result;
  });
}

const shift = (bits: bigint): bigint =>
  bits < 0n ? fail('operand 2 must be an unsigned integer') : bits < MAX_BITS ? bits : BigInt(MAX_BITS);

function range(from: bigint, to: bigint, step: bigint): Value[] {
  if (step < 1n) fail('the step must be positive');
  const signed = from <= to ? step : -step;
  const length = Number((to - from) / signed) + 1;
  spend(length * (ENTRY_WORK + (String(from).length + String(to).length)));
  return Array.from({ length }, (_, index) => fromBigInt(from + BigInt(index) * signed));
}

function formatInteger(value: RegoNumber, base: RegoNumber): string {
  if (![2, 8, 10, 16].includes(asInt(base))) fail('operand 2 must be one of {2, 8, 10, 16}');
  const [numerator, denominator] = ratioOf(value);
  const text = (numerator / denominator).toString(asInt(base));
  spend(text.length * 8);
  return text;
}

export const NUMBERS: Library = {
  plus: builtin([NUMBER, NUMBER], NUMBER, add),
  minus: builtin([either(NUMBER, SET), either(NUMBER, SET)], either(NUMBER, SET), (left, right) =>
    left instanceof RegoSet && right instanceof RegoSet
      ? difference(left, right)
      : subtract(asNumber(left), asNumber(right)),
  ),
  mul: builtin([NUMBER, NUMBER], NUMBER, multiply),
  div: builtin([NUMBER, NUMBER], NUMBER, divide),
  rem: integers((left, right) => (right === 0n ? fail('modulo by zero') : left % right)),
  abs: builtin([NUMBER], NUMBER, (value) => (numberText(value).startsWith('-') ? subtract(0, value) : add(0, value))),
  floor: rounding((rest) => (rest < 0n ? -1 : 0)),
  ceil: rounding((rest) => (rest > 0n ? 1 : 0)),
  round: rounding((rest, denominator) => Number((rest * 2n) / denominator)),
  sum: builtin([ITEMS], NUMBER, (items) => itemsOf(items).map(asNumber).reduce(add, 0)),
  product: builtin([ITEMS], NUMBER, (items) => itemsOf(items).map(asNumber).reduce(multiply, 1)),
  format_int: builtin([NUMBER, NUMBER], STRING, formatInteger),
  'numbers.range': builtin([NUMBER, NUMBER], ARRAY, (from, to) => range(asInteger(from), asInteger(to), 1n)),
  'numbers.range_step': builtin([NUMBER, NUMBER, NUMBER], ARRAY, (from, to, step) =>
    range(asInteger(from), asInteger(to), asInteger(step)),
  ),
  'bits.and': integers((left, right) => left & right),
  'bits.or': integers((left, right) => left | right),
  'bits.xor': integers((left, right) => left ^ right),
  'bits.lsh': integers((left, right) => left << shift(right)),
  'bits.rsh': integers((left, right) => left >> shift(right)),
  'bits.negate': builtin([NUMBER], NUMBER, (value) => fromBigInt(~asInteger(value))),
};
