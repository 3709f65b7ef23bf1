import { DECIMAL_SUFFIXES, splitQuantity } from '@usher/basics';
import { LimitExceeded } from '../runtime/run.ts';
import { types } from '../types.ts';
import { Boxed, CelError, double, int, NO_SUCH_OVERLOAD, type Int, type Value } from '../values.ts';
import { comparisons, func, method, type Overload } from './overload.ts';
import { scansOnce } from './strings.ts';

const quantityType = types.object('kubernetes.Quantity', {});

const MAX_INT64 = 2n ** 63n - 1n;
const NANO = -9;

/**
 * `digits * 10 ** exponent`. Upstream holds a quantity as a scaled int64 (`isCompact`) or as a big decimal, and
 * `isInteger` tells which: `1.5Gi` is whole, but not an integer.
 */
class Quantity extends Boxed {
  constructor(
    readonly digits: bigint,
    readonly exponent: number,
    readonly isCompact: boolean,
  ) {
    super();
  }

  get typeName(): string {
    return quantityType.name;
  }

  override equals(other: Value): boolean | CelError {
    return other instanceof Quantity && !(other instanceof Sum) ? compare(this, other) === 0 : NO_SUCH_OVERLOAD;
  }

  override describe(): string {
    const scale = Math.abs(this.exponent) <= 18 ? 10n ** BigInt(Math.abs(this.exponent)) : undefined;
    if (scale && this.exponent >= 0) return `quantity("${this.digits * scale}")`;
    if (scale && this.digits % scale === 0n) return `quantity("${this.digits / scale}")`;
    return `quantity("${this.digits}${DECIMAL_SUFFIXES[this.exponent / 3 + 3] ?? `e${this.exponent}`}")`;
  }
}

/**
 * What `add` and `sub` give. Upstream holds it by a pointer, which its equality does not expect on the right: there
 * `==` is an error, `!=` is true, `in` and `indexOf` find nothing, and lists and maps count the pair as equal.
 */
class Sum extends Quantity {}

const MALFORMED = new CelError(
  "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
);

const fitsInt64 = (value: bigint): boolean => BigInt.asIntN(64, value) === value;
const signOf = (value: bigint): number => (value < 0n ? -1 : value > 0n ? 1 : 0);

/** Upstream prices arithmetic at 1 whatever the size. The largest int64 has 19 digits. */
function limitDigits(count: number): void {
  if (count > 1000) throw new LimitExceeded();
}

/** Upstream's `resource.ParseQuantity`. */
/** A cluster's objects use the same few, such as `100m`. The price of a call does not depend on this. */
const recent = new Map<string, Quantity | CelError>();
const RECENT = { count: 1000, length: 12 };

function parseQuantity(text: string): Quantity | CelError {
  if (text.length > RECENT.length) return parseAnew(text);
  let quantity = recent.get(text);
  if (quantity) return quantity;
  if (recent.size === RECENT.count) recent.clear();
  recent.set(text, (quantity = parseAnew(text)));
  return quantity;
}

function parseAnew(text: string): Quantity | CelError {
  const parts = splitQuantity(text);
  if (parts === 'malformed') return MALFORMED;
  if (parts === 'unknown suffix') return new CelError("unable to parse quantity's suffix");
  const { isNegative, hasDigits, whole, fraction, bits, power } = parts;

  limitDigits(whole.length + fraction.length);
  const length = (whole.length || 1) + fraction.length;
  const isCompact = bits
    ? fraction === '' && length + bits * 0.3 <= 14
    : length <= 18 && power - fraction.length >= NANO;
  if (!isCompact && !hasDigits) return new CelError('unable to parse numeric part of quantity');
  let [digits, exponent] = [BigInt(whole + fraction) << BigInt(bits), power - fraction.length];
  if (!isCompact && digits !== 0n) {
    [digits, exponent] = inNanos(digits, exponent, length);
    if (bits && digits > MAX_INT64 * 1_000_000_000n) [digits, exponent] = [MAX_INT64, 0];
  }
  return new Quantity(isNegative ? -digits : digits, exponent, isCompact);
}

/** Rounds up to whole nanos. An exponent can be two billion, so a huge one is never multiplied out. */
function inNanos(digits: bigint, exponent: number, length: number): [bigint, number] {
  if (exponent > 400) return [digits, exponent];
  if (exponent >= NANO) return [digits * 10n ** BigInt(exponent - NANO), NANO];
  const unit = 10n ** BigInt(Math.min(NANO - exponent, length + 20));
  return [(digits + unit - 1n) / unit, NANO];
}

function aligned(left: Quantity, right: Quantity): [bigint, bigint, number] {
  const exponent = Math.min(left.exponent, right.exponent);
  const scale = ({ digits, exponent: own }: Quantity): bigint =>
    own === exponent ? digits : digits * 10n ** BigInt(own - exponent);
  return [scale(left), scale(right), exponent];
}

function compare(left: Quantity, right: Quantity): number {
  const [leftSign, rightSign] = [signOf(left.digits), signOf(right.digits)];
  if (leftSign !== rightSign || leftSign === 0) return Math.sign(leftSign - rightSign);
  const gap = left.exponent - right.exponent;
  // A hex digit is worth less than two decimal ones.
  if (Math.abs(gap) > 40 && Math.abs(gap) > 2 * (gap > 0 ? right : left).digits.toString(16).length)
    return Math.sign(gap) * leftSign;
  const [a, b] = aligned(left, right);
  return signOf(a - b);
}

function add(left: Quantity, right: Quantity): Quantity {
  const areCompact = left.isCompact && right.isCompact;
  if (areCompact && (left.digits === 0n || right.digits === 0n)) return right.digits === 0n ? left : right;
  limitDigits(Math.abs(left.exponent - right.exponent));
  const [a, b, exponent] = aligned(left, right);
  return new Quantity(a + b, exponent, areCompact && [a, b, a + b].every(fitsInt64));
}

function asInteger({ digits, exponent, isCompact }: Quantity): Int | undefined {
  if (!isCompact || exponent < 0) return undefined;
  const value = digits * 10n ** BigInt(Math.min(exponent, 19));
  return fitsInt64(value) ? int(value) : undefined;
}

function asFloat({ digits, exponent }: Quantity): Value {
  return double(Number(digits) * (exponent < 0 ? 1 / Number(`1e${-exponent}`) : Number(`1e${exponent}`)));
}

/** As upstream, which lets the least int64 wrap around. */
function negated({ digits, exponent, isCompact }: Quantity): Quantity {
  return new Quantity(isCompact ? BigInt.asIntN(64, -digits) : -digits, exponent, isCompact);
}

function arithmetic(name: string, negative: boolean): Overload[] {
  const apply = (left: Quantity, right: Quantity): Quantity => {
    const { digits, exponent, isCompact } = add(left, negative ? negated(right) : right);
    return new Sum(digits, exponent, isCompact);
  };
  return [
    method(name, [quantityType, quantityType], quantityType, apply),
    method(name, [quantityType, types.int], quantityType, (left: Quantity, right: Int) =>
      apply(left, new Quantity(BigInt(right), 0, true)),
    ),
  ];
}

export const quantityLibrary: readonly Overload[] = [
  func('quantity', [types.string], quantityType, parseQuantity, scansOnce),
  func('isQuantity', [types.string], types.bool, (text: string) => parseQuantity(text) instanceof Quantity, scansOnce),
  func('sign', [quantityType], types.int, ({ digits }: Quantity) => signOf(digits)),
  ...comparisons(quantityType, compare),
  method('asApproximateFloat', [quantityType], types.double, asFloat),
  method(
    'asInteger',
    [quantityType],
    types.int,
    (value: Quantity) => asInteger(value) ?? new CelError('cannot convert value to integer'),
  ),
  method('isInteger', [quantityType], types.bool, (value: Quantity) => asInteger(value) !== undefined),
  ...arithmetic('add', false),
  ...arithmetic('sub', true),
];
