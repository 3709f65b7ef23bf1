/** Each is a thousand times the one before, from 10⁻⁹. */
export const DECIMAL_SUFFIXES: readonly string[] = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
/** Each is 1024 times the one before, from 1. */
export const BINARY_SUFFIXES: readonly string[] = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A Kubernetes quantity as it is written. Its size is `whole.fraction * 2 ** bits * 10 ** power`. */
export interface QuantityParts {
  isNegative: boolean;
  /** False for a bare sign or suffix, which upstream mostly reads as zero. */
  hasDigits: boolean;
  /** Without leading zeros. */
  whole: string;
  fraction: string;
  bits: number;
  power: number;
  format: 'decimal' | 'binary' | 'exponent';
}

/** Every part is optional, so this never backtracks. It is a quantity only if the match is the whole text. */
const PARTS = /^([+-]?)(0*)(\d*)(?:\.(\d*))?([eEinumkKMGTP]*[+-]?\d*)/;

function scaleOf(suffix: string): Pick<QuantityParts, 'bits' | 'power' | 'format'> | undefined {
  const [decimal, binary] = [DECIMAL_SUFFIXES.indexOf(suffix), BINARY_SUFFIXES.indexOf(suffix)];
  if (decimal >= 0) return { bits: 0, power: 3 * decimal - 9, format: 'decimal' };
  if (binary >= 0) return { bits: 10 * binary, power: 0, format: 'binary' };
  if (!/^[eE][+-]?\d{1,18}$/.test(suffix)) return undefined;
  return { bits: 0, power: Number(BigInt.asIntN(32, BigInt(suffix.slice(1)))), format: 'exponent' };
}

/** The grammar of upstream's `resource.ParseQuantity`. Callers bound the digits and the power before they multiply. */
export function splitQuantity(text: string): QuantityParts | 'malformed' | 'unknown suffix' {
  const [matched, sign, zeros, whole = '', fraction = '', suffix = ''] = PARTS.exec(text) as RegExpExecArray;
  if (text === '' || matched.length < text.length) return 'malformed';
  const scale = scaleOf(suffix);
  if (!scale) return 'unknown suffix';
  return { isNegative: sign === '-', hasDigits: zeros + whole + fraction !== '', whole, fraction, ...scale };
}
