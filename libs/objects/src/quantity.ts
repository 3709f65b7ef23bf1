import type { Json } from '@usher/json';

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const QUANTITY = /^([+-]?)(\d{0,40})(?:\.(\d{0,40}))?([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$/;
const NANOS = 1_000_000_000n;

export interface Quantity {
  nanos: bigint;
  format: 'decimal' | 'binary' | 'exponent';
  /** The server takes some spellings to be canonical already, such as `1.125`. */
  keepsSpelling?: boolean;
}

const roundUp = (value: bigint, unit: bigint): bigint => (value + (value < 0n ? 1n - unit : unit - 1n)) / unit;

export function parseQuantity(value: Json | undefined): Quantity | undefined {
  if (typeof value === 'object') return undefined;
  const [, sign, whole = '', fraction = '', suffix = ''] = QUANTITY.exec(String(value).trim()) ?? [];
  if (!whole && !fraction) return undefined;

  const format = suffix.endsWith('i') ? 'binary' : DECIMAL.includes(suffix) ? 'decimal' : 'exponent';
  let digits = BigInt(`${sign}${whole}${fraction}`);
  let power = 9 - fraction.length;
  if (format === 'binary') digits <<= BigInt(10 * BINARY.indexOf(suffix));
  else power += format === 'decimal' ? 3 * DECIMAL.indexOf(suffix) - 9 : Number(suffix.slice(1));
  if (power < 0) return { nanos: roundUp(digits, 10n ** BigInt(-power)), format };
  const keepsSpelling = format !== 'binary' && power % 3 === 0 && digits % 1000n !== 0n && Number(whole) > 0;
  return { nanos: digits * 10n ** BigInt(power), format, keepsSpelling };
}

export function formatQuantity({ nanos, format }: Quantity): string {
  if (nanos === 0n) return '0';
  const binary = format === 'binary' && nanos % NANOS === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * NANOS;
  const [base, suffixes] = binary ? [1024n, BINARY] : [1000n, DECIMAL];
  let digits = binary ? nanos / NANOS : nanos;
  let step = 0;
  for (; digits % base === 0n && step < suffixes.length - 1; step++) digits /= base;
  return format === 'exponent' && step !== 3 ? `${digits}e${3 * step - 9}` : `${digits}${suffixes[step]}`;
}

/** The spelling in which the server hands a quantity on: `0.5` is `500m`. What is no quantity stays as it is. */
export function canonicalQuantity(value: Json, precision: 'milli' | 'nano'): Json {
  const quantity = parseQuantity(value);
  if (!quantity) return value;
  const unit = precision === 'milli' ? 1_000_000n : 1n;
  if (quantity.keepsSpelling && quantity.nanos % unit === 0n) return String(value).trim();
  return formatQuantity({ ...quantity, nanos: roundUp(quantity.nanos, unit) * unit });
}
