import { BINARY_SUFFIXES, DECIMAL_SUFFIXES, splitQuantity } from '@usher/basics';
import type { Json } from '@usher/json';

const NANOS = 1_000_000_000n;

export interface Quantity {
  nanos: bigint;
  format: 'decimal' | 'binary' | 'exponent';
  /** The server takes some spellings to be canonical already, such as `1.125`. */
  keepsSpelling?: boolean;
}

const roundUp = (value: bigint, unit: bigint): bigint => (value + (value < 0n ? 1n - unit : unit - 1n)) / unit;

/** Objects repeat a few short quantities, and each takes long arithmetic. */
function remembering<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (text.length > 12) return compute(text);
    if (known.size >= 1024) known.clear();
    if (!known.has(text)) known.set(text, compute(text));
    return known.get(text) as T;
  };
}

function parse(text: string): Quantity | undefined {
  const parts = splitQuantity(text.trim());
  if (typeof parts === 'string' || !parts.hasDigits) return undefined;
  const { isNegative, whole, fraction, bits, format } = parts;
  // No resource is that large or that fine, and multiplying it out would take long.
  if (whole.length > 40 || fraction.length > 40 || Math.abs(parts.power) > 99) return undefined;

  const digits = (isNegative ? -1n : 1n) * (BigInt(whole + fraction) << BigInt(bits));
  const power = 9 - fraction.length + parts.power;
  if (power < 0) return { nanos: roundUp(digits, 10n ** BigInt(-power)), format };
  const keepsSpelling = format !== 'binary' && power % 3 === 0 && digits % 1000n !== 0n && Number(whole) > 0;
  return { nanos: digits * 10n ** BigInt(power), format, keepsSpelling };
}

const parsed = remembering(parse);

export function parseQuantity(value: Json | undefined): Readonly<Quantity> | undefined {
  return typeof value === 'object' ? undefined : parsed(String(value));
}

export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return '0';
  const binary = format === 'binary' && nanos % NANOS === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * NANOS;
  const [base, suffixes] = binary ? [1024n, BINARY_SUFFIXES] : [1000n, DECIMAL_SUFFIXES];
  let digits = binary ? nanos / NANOS : nanos;
  let step = 0;
  for (; digits % base === 0n && step < suffixes.length - 1; step++) digits /= base;
  return format === 'exponent' && step !== 3 ? `${digits}e${3 * step - 9}` : `${digits}${suffixes[step]}`;
}

function spell(text: string, unit: bigint): string | undefined {
  const quantity = parsed(text);
  if (!quantity) return undefined;
  if (quantity.keepsSpelling && quantity.nanos % unit === 0n) return text.trim();
  return formatQuantity({ ...quantity, nanos: roundUp(quantity.nanos, unit) * unit });
}

const SPELLINGS = {
  milli: remembering((text) => spell(text, 1_000_000n)),
  nano: remembering((text) => spell(text, 1n)),
};

/** The spelling in which the server hands a quantity on: `0.5` is `500m`. Undefined for what is no quantity. */
export function canonicalQuantity(value: Json, precision: keyof typeof SPELLINGS): string | undefined {
  return typeof value === 'object' ? undefined : SPELLINGS[precision](String(value));
}
