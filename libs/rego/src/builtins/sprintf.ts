// Rego's sprintf is Go's, with every value but a string or a number first written as Rego.
import { codePointCount, goFixed, goFloat, goQuote } from '@usher/cel';
import { ENTRY_WORK, spend } from '../meter.ts';
import { isNumber, numberText } from '../values/numbers.ts';
import { show } from '../values/print.ts';
import type { Value } from '../values/value.ts';

type Operand = string | number | bigint;

const RADIXES = new Map(Object.entries({ v: 10, d: 10, b: 2, o: 8, x: 16, X: 16 }));
const PREFIXES = new Map(Object.entries({ b: '0b', o: '0', x: '0x', X: '0X' }));
const DIRECTIVE = /%([-+# 0]*)(\d{0,6})(?:\.(\d{0,2}))?(?:\[(\d+)\])?(.?)/gsu;

function operandOf(value: Value): Operand {
  if (!isNumber(value)) return typeof value === 'string' ? value : show(value);
  const text = numberText(value);
  spend(text.length * 8);
  if (/^-?\d+$/.test(text)) return BigInt(text);
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

/** Nearly every message has only a bare `%v` for each value. Undefined for any other. */
function substitute(format: string, values: readonly Value[]): string | undefined {
  let text = '';
  let copied = 0;
  for (const value of values) {
    const at = format.indexOf('%', copied);
    if (at < 0 || format[at + 1] !== 'v' || (isNumber(value) && !Number.isSafeInteger(value))) return undefined;
    const written = typeof value === 'string' ? value : show(value);
    spend(written.length * 2);
    text += format.slice(copied, at) + written;
    copied = at + 2;
  }
  return format.includes('%', copied) ? undefined : text + format.slice(copied);
}

export function sprintf(format: string, values: readonly Value[]): string {
  spend(values.length * ENTRY_WORK);
  return substitute(format, values) ?? interpret(format, values);
}

function interpret(format: string, values: readonly Value[]): string {
  const operands = values.map(operandOf);
  let next = 0;
  let indexed = false;
  const text = format.replace(
    DIRECTIVE,
    (_whole, flags: string, width: string, digits?: string, index?: string, verb = '') => {
      spend(ENTRY_WORK + Number(width));
      if (!verb || verb === '%') return (verb as string) || '%!(NOVERB)';
      if (index) [next, indexed] = [Number(index) - 1, true];
      const operand = operands[next++];
      if (operand === undefined) return `%!${verb}(${index ? 'BADINDEX' : 'MISSING'})`;
      spend(typeof operand === 'string' ? operand.length * (verb === 'v' || verb === 's' ? 2 : 16) : 200);
      const written = write(
        operand,
        verb as string,
        digits === undefined ? undefined : Number(digits),
        flags.includes('#'),
      );
      if (written === undefined) return `%!${verb}(${describe(operand)})`;
      const sign =
        typeof operand === 'string' || operand < 0
          ? ''
          : flags.includes('+') && verb !== 'v'
            ? '+'
            : flags.includes(' ')
              ? ' '
              : '';
      return width ? pad(sign + written, flags, Number(width)) : sign + written;
    },
  );
  const extra = indexed ? [] : operands.slice(next);
  return extra.length > 0 ? `${text}%!(EXTRA ${extra.map(describe).join(', ')})` : text;
}

function goType(operand: Operand): string {
  if (typeof operand === 'bigint') return BigInt.asIntN(64, operand) === operand ? 'int' : 'big.Int';
  return typeof operand === 'string' ? 'string' : 'float64';
}

function describe(operand: Operand): string {
  spend(String(operand).length);
  return `${goType(operand)}=${write(operand, 'v', undefined, false)}`;
}

function writeInteger(integer: bigint, verb: string, precision = 0, alternate: boolean): string | undefined {
  if (verb === 'c') return integer >= 0n && integer <= 0x10ffffn ? String.fromCodePoint(Number(integer)) : '\ufffd';
  if (!RADIXES.has(verb) && !(verb === 's' && goType(integer) !== 'int')) return undefined;
  const digits = (integer < 0n ? -integer : integer).toString(RADIXES.get(verb)).padStart(precision, '0');
  return (
    (integer < 0n ? '-' : '') +
    ((alternate && PREFIXES.get(verb)) || '') +
    (verb === 'X' ? digits.toUpperCase() : digits)
  );
}

/** Undefined when the verb does not suit the operand. */
function write(operand: Operand, verb: string, precision: number | undefined, alternate: boolean): string | undefined {
  if (verb === 'T') return goType(operand);
  if (typeof operand === 'bigint') return writeInteger(operand, verb, precision, alternate);
  const cased = (text: string): string => (verb === verb.toUpperCase() ? text.toUpperCase() : text);
  if (typeof operand === 'string') {
    const text = precision === undefined ? operand : [...operand.slice(0, precision * 2)].slice(0, precision).join('');
    if (verb === 'x' || verb === 'X') return cased(Buffer.from(text).toString('hex'));
    return verb === 'q' || (verb === 'v' && alternate)
      ? goQuote(text)
      : verb === 'v' || verb === 's'
        ? text
        : undefined;
  }
  if (verb === 'f' || verb === 'F') return goFixed(operand, precision ?? 6);
  if (verb === 'e' || verb === 'E') return cased(operand.toExponential(precision ?? 6).replace(/(?<=e.)\d$/, '0$&'));
  if (verb !== 'v' && verb !== 'g' && verb !== 'G') return undefined;
  return cased(
    precision === undefined ? goFloat(operand) : goFloat(Number(operand.toPrecision(precision || 1)), precision || 1),
  );
}

function pad(text: string, flags: string, width: number): string {
  const missing = Math.max(width - codePointCount(text), 0);
  if (flags.includes('-')) return text + ' '.repeat(missing);
  return flags.includes('0') ? text.replace(/^[+-]?/, `$&${'0'.repeat(missing)}`) : ' '.repeat(missing) + text;
}
