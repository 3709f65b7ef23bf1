/** Go's ways of printing, which show in results and in error messages. */

const ESCAPES: Readonly<Record<string, string>> = {
  '\x07': '\\a',
  '\b': '\\b',
  '\f': '\\f',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\v': '\\v',
  '\\': '\\\\',
  '"': '\\"',
};

/** `strings.quote`, which leaves other control characters alone. */
export function celQuote(text: string): string {
  // eslint-disable-next-line no-control-regex
  return `"${text.replace(/[\x07-\r\\"]/g, (character) => ESCAPES[character] as string)}"`;
}

/** `%q`. */
export function goQuote(text: string): string {
  return celQuote(text).replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = character.codePointAt(0) as number;
    const [prefix, width] = code < 0x80 ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
    return `\\${prefix}${code.toString(16).padStart(width, '0')}`;
  });
}

/** `%g`: the shortest digits, with an exponent from `10 ** exponentFrom` up. */
export function goFloat(value: number, exponentFrom = 6): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  if (Object.is(value, -0)) return '-0';
  const [digits, exponent] = value.toExponential().split('e') as [string, string];
  if (Number(exponent) >= -4 && Number(exponent) < exponentFrom) return String(value);
  return `${digits}e${exponent[0]}${exponent.slice(1).padStart(2, '0')}`;
}

/** A finite `|value| * 10 ** power`, exactly, rounded half to even. `toFixed` rounds halves up and stops at 1e21. */
export function scaleExactly(value: number, power: number): bigint {
  let [whole, denominator] = [Math.abs(value), 1n];
  for (; !Number.isInteger(whole); whole *= 2) denominator *= 2n;
  let numerator = BigInt(whole);
  if (power >= 0) numerator *= 10n ** BigInt(power);
  else denominator *= 10n ** BigInt(-power);
  const [quotient, twiceRest] = [numerator / denominator, (numerator % denominator) * 2n];
  return twiceRest > denominator || (twiceRest === denominator && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

/** `%.Nf`. */
export function goFixed(value: number, precision: number): string {
  if (!Number.isFinite(value)) return goFloat(value);
  const digits = String(scaleExactly(value, precision)).padStart(precision + 1, '0');
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  return sign + (precision === 0 ? digits : `${digits.slice(0, -precision)}.${digits.slice(-precision)}`);
}

/** Go's white space has U+0085 and lacks U+FEFF, unlike JavaScript's. */
export function goTrim(text: string): string {
  const isSpace = (index: number): boolean => /\p{White_Space}/u.test(text.charAt(index));
  let [start, end] = [0, text.length];
  while (start < end && isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

export function hasSurrogates(text: string): boolean {
  if (text.length > 16) return /[\ud800-\udfff]/.test(text);
  // For a short text, entering the matcher costs more than this.
  for (let index = 0; index < text.length; index++) if ((text.charCodeAt(index) & 0xf800) === 0xd800) return true;
  return false;
}

export function codePointCount(text: string): number {
  if (!hasSurrogates(text)) return text.length;
  let count = 0;
  for (let index = 0; index < text.length; count++) index += (text.codePointAt(index) as number) > 0xffff ? 2 : 1;
  return count;
}

/** By code point, as Go compares UTF-8. JavaScript's `<` puts U+10000 before U+E000. */
export function compareStrings(left: string, right: string): number {
  if (left === right) return 0;
  if (hasSurrogates(left) || hasSurrogates(right)) return Buffer.compare(Buffer.from(left), Buffer.from(right));
  return left < right ? -1 : 1;
}

/** Splits at the first `separator`. */
export function cut(text: string, separator: string): [before: string, after?: string] {
  const index = text.indexOf(separator);
  return index < 0 ? [text] : [text.slice(0, index), text.slice(index + separator.length)];
}
