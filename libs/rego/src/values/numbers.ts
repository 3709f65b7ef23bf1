// OPA keeps a number as text, compares it exactly, and calculates with a binary mantissa of 64 bits.
import { fail } from '../errors.ts';
import { spend } from '../meter.ts';

/** A number that a double would round or spell differently, such as `1.0` or a third. */
export class Decimal {
  constructor(readonly text: string) {}
}

/** A bigint is an integer beyond 2^53, and only that. */
export type RegoNumber = number | bigint | Decimal;

type Ratio = readonly [numerator: bigint, denominator: bigint];

const MANTISSA_BITS = 64;
/** Of a number's digits, and of its exponent. A double ends at 308. */
const MAX_DIGITS = 1000;
const NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;

export function isNumber(value: unknown): value is RegoNumber {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof Decimal;
}

export function fromBigInt(integer: bigint): number | bigint {
  const rounded = Number(integer);
  return Number.isSafeInteger(rounded) ? rounded : integer;
}

/** Undefined for a text that is no decimal number, or one beyond the limit. */
export function parseNumber(text: string): RegoNumber | undefined {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const [, , whole = '', fraction = '', exponent = '0'] = (text.length <= MAX_DIGITS && NUMBER.exec(text)) || [];
  if (whole + fraction === '' || Math.abs(Number(exponent)) > MAX_DIGITS) return undefined;
  if (/^[+-]?\d+$/.test(text)) return text.length < 16 ? Number(text) + 0 : fromBigInt(BigInt(text));
  return String(Number(text)) === text ? Number(text) : new Decimal(text);
}

export function numberText(value: RegoNumber): string {
  return value instanceof Decimal ? value.text : String(value);
}

export function toDouble(value: RegoNumber): number {
  return Number(value instanceof Decimal ? value.text : value);
}

export function ratioOf(value: RegoNumber): Ratio {
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return [BigInt(value as number | bigint), 1n];
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(numberText(value)) ?? [];
  const shift = Number(exponent) - fraction.length;
  spend(200 + 20 * Math.abs(shift));
  const digits = BigInt(sign + whole + fraction);
  return shift < 0 ? [digits, 10n ** BigInt(-shift)] : [digits * 10n ** BigInt(shift), 1n];
}

/** Undefined for a fraction. */
export function integerOf(value: RegoNumber): bigint | undefined {
  const [numerator, denominator] = ratioOf(value);
  return numerator % denominator === 0n ? numerator / denominator : undefined;
}

export function compareNumbers(left: RegoNumber, right: RegoNumber): number {
  if (typeof left === 'number' && typeof right === 'number') return left < right ? -1 : left > right ? 1 : 0;
  const [[a, b], [c, d]] = [ratioOf(left), ratioOf(right)];
  return Math.sign(Number(a * d - c * b));
}

/** The same text for equal numbers. */
export function numberIdentity(value: RegoNumber): string {
  if (Number.isSafeInteger(value)) return String(value);
  let [numerator, denominator] = ratioOf(value);
  while (denominator > 1n && numerator % 10n === 0n) [numerator, denominator] = [numerator / 10n, denominator / 10n];
  return denominator === 1n ? String(numerator) : `${numerator}/${denominator}`;
}

function divideToEven(numerator: bigint, denominator: bigint): bigint {
  const [quotient, twiceRest] = [numerator / denominator, (numerator % denominator) * 2n];
  return twiceRest > denominator || (twiceRest === denominator && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** The nearest number that the mantissa holds. */
function nearest([numerator, denominator]: Ratio): Ratio {
  if (denominator < 0n) return nearest([-numerator, -denominator]);
  if (numerator === 0n) return [0n, 1n];
  const [sign, size] = numerator < 0n ? [-1n, -numerator] : [1n, numerator];
  const scaled = (shift: bigint): Ratio => (shift < 0n ? [size, denominator << -shift] : [size << shift, denominator]);
  let shift = BigInt(MANTISSA_BITS - size.toString(2).length + denominator.toString(2).length);
  const [top, bottom] = scaled(shift);
  if ((top / bottom) >> BigInt(MANTISSA_BITS) > 0n) shift--;
  const mantissa = sign * divideToEven(...scaled(shift));
  return shift < 0n ? [mantissa << -shift, 1n] : [mantissa, 1n << shift];
}

/** The fewest digits that read back as a positive `value`, and the power of ten of the last one. */
function shortestDigits([numerator, denominator]: Ratio): [digits: bigint, power: number] {
  for (let power = String(numerator).length - String(denominator).length; ; power--) {
    spend(600 + 20 * Math.abs(power));
    const unit: Ratio = power < 0 ? [1n, 10n ** BigInt(-power)] : [10n ** BigInt(power), 1n];
    const digits = divideToEven(numerator * unit[1], denominator * unit[0]);
    const [top, bottom] = nearest([digits * unit[0], unit[1]]);
    if (top * denominator === numerator * bottom) return [digits, power];
  }
}

/** As Go prints a `big.Float`. */
function fromRatio(exact: Ratio): RegoNumber {
  const [numerator, denominator] = nearest(exact);
  const isWhole = numerator % denominator === 0n;
  const [sign, size] = numerator < 0n ? ['-', -numerator] : ['', numerator];
  if (isWhole && (size / denominator) >> BigInt(MANTISSA_BITS) === 0n) return fromBigInt(numerator / denominator);

  const [found, power] = shortestDigits([size, denominator]);
  const digits = String(found).replace(/0+$/, '');
  const exponent = String(found).length - 1 + power;
  const point = (text: string, at: number): string =>
    at < text.length ? `${text.slice(0, at)}.${text.slice(at)}` : text;
  let text: string;
  if (!isWhole && (exponent < -4 || exponent >= 6)) {
    text = `${point(digits, 1)}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
  } else if (exponent < 0) text = `0.${'0'.repeat(-exponent - 1)}${digits}`;
  else text = point(digits.padEnd(exponent + 1, '0'), exponent + 1);
  return parseNumber(sign + text) ?? fail('the result is out of range');
}

type Operation = (left: RegoNumber, right: RegoNumber) => RegoNumber;

function operation(
  quick: (left: number, right: number) => number,
  exact: (left: Ratio, right: Ratio) => Ratio,
): Operation {
  return (left, right) => {
    if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) {
      const result = quick(left as number, right as number);
      if (Number.isSafeInteger(result)) return result + 0;
    }
    spend(1000);
    return fromRatio(exact(nearest(ratioOf(left)), nearest(ratioOf(right))));
  };
}

export const add = operation(
  (a, b) => a + b,
  ([a, b], [c, d]) => [a * d + c * b, b * d],
);
export const subtract = operation(
  (a, b) => a - b,
  ([a, b], [c, d]) => [a * d - c * b, b * d],
);
export const multiply = operation(
  (a, b) => a * b,
  ([a, b], [c, d]) => [a * c, b * d],
);
export const divide = operation(
  (a, b) => (a % b === 0 ? a / b : NaN),
  ([a, b], [c, d]) => (c === 0n ? fail('divide by zero') : [a * d, b * c]),
);
