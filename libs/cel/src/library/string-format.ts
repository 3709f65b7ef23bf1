import type { IssueList } from '../issues.ts';
import { compareStrings, goFixed, goFloat, goQuote, scaleExactly } from '../runtime/go-text.ts';
import { ENTRY_WORK, type Run } from '../runtime/run.ts';
import { Duration, Timestamp } from '../runtime/time.ts';
import { childrenOf, type Call, type Node } from '../syntax/ast.ts';
import { types } from '../types.ts';
import { Bytes, CelError, doubleValue, isList, isMap, mapEntries, typeNameOf, TypeValue, Uint } from '../values.ts';
import type { Int, List, Value } from '../values.ts';
import { decodeBytes } from './conversions.ts';

// `'%s'.format([…])` as version 2 of cel-go's strings extension has it, with its American digit grouping.

const INTEGERS = ['int', 'uint'];
const PRINTABLE = [
  ...INTEGERS,
  ...'double bool string bytes list map type null_type'.split(' '),
  types.timestamp.name,
  types.duration.name,
];
const HEX = {
  takes: [...INTEGERS, 'string', 'bytes'],
  refusal: 'only integers, byte buffers, and strings can be formatted as hex',
};

const VERBS = {
  s: {
    takes: PRINTABLE,
    refusal:
      'string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps',
  },
  d: { takes: INTEGERS, refusal: 'decimal clause can only be used on integers' },
  f: { takes: ['double', 'string'], refusal: 'fixed-point clause can only be used on doubles' },
  e: { takes: ['double', 'string'], refusal: 'scientific clause can only be used on doubles' },
  b: { takes: [...INTEGERS, 'bool'], refusal: 'only integers and bools can be formatted as binary' },
  o: { takes: INTEGERS, refusal: 'octal clause can only be used on integers' },
  x: HEX,
  X: HEX,
};
type Verb = keyof typeof VERBS;

/** Thrown within this file only. */
class FormatFailure {
  constructor(
    readonly message: string,
    readonly at?: number,
  ) {}
}

function fail(reason: string, at?: number): never {
  throw new FormatFailure(`error during formatting: ${reason}`, at);
}

function refuse(verb: Verb, type: string, at?: number): never {
  return fail(`${VERBS[verb].refusal}, was given ${type}`, at);
}

function substitute(
  template: string,
  count: number,
  clause: (verb: Verb, precision: number, index: number) => string,
): string {
  let index = 0;
  return template.replace(/%%|%(?:\.(\d*))?([^]?)/gu, (whole, digits: string | undefined, verb: string) => {
    if (whole === '%%') return '%';
    if (index >= count) throw new FormatFailure(`index ${index} out of range`);
    if (whole === '%') throw new FormatFailure('unexpected end of string');
    const problem = clauseProblem(digits, verb);
    if (problem) throw new FormatFailure(`could not parse formatting clause: ${problem}`);
    return clause(verb as Verb, Number(digits ?? 6), index++);
  });
}

function clauseProblem(digits: string | undefined, verb: string): string | undefined {
  const inPrecision = 'error while parsing precision';
  if (verb === '') return `${inPrecision}: could not find end of precision specifier`;
  if (digits === '')
    return `${inPrecision}: error while converting precision to integer: strconv.Atoi: parsing "": invalid syntax`;
  return verb in VERBS ? undefined : `unrecognized formatting clause "${verb}"`;
}

function fixedPoint(value: number, precision: number): string {
  const [whole, fraction] = goFixed(Math.abs(value), precision).split('.') as [string, string?];
  return whole.replace(/\B(?=(\d{3})+$)/g, ',') + (fraction === undefined ? '' : `.${fraction}`);
}

function scientific(value: number): string {
  const exponent = Number(value.toExponential().split('e')[1]);
  const digits = String(scaleExactly(value, 6 - exponent)).padEnd(7, '0');
  // Rounding up can add a digit.
  const power = exponent + digits.length - 7;
  const raised = [...String(Math.abs(power)).padStart(2, '0')].map((digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'[Number(digit)]).join('');
  return `${digits[0]}.${digits.slice(1, 7)}×10${power < 0 ? '⁻' : ''}${raised}`;
}

function floatText(verb: 'e' | 'f', precision: number, value: Value, run: Run): string {
  const isNamed = value === 'NaN' || value === 'Infinity' || value === '-Infinity';
  const float = (isNamed ? Number(value) : doubleValue(value)) ?? refuse(verb, typeNameOf(value));
  run.work(500 + precision * 100);
  const sign = float < 0 ? '-' : '';
  const text = Number.isNaN(float)
    ? 'NaN'
    : !Number.isFinite(float)
      ? '∞'
      : verb === 'f'
        ? fixedPoint(float, precision)
        : scientific(float);
  // cel-go passes the precision of %e on as a width.
  return (sign + text).padStart(verb === 'e' ? precision : 0);
}

function plainText(value: Value, run: Run): string {
  if (isList(value)) return `[${value.map((item) => memberText(item, run)).join(', ')}]`;
  if (isMap(value)) {
    const pairs = mapEntries(value).map(([key, item]) => [keyText(key, run), memberText(item, run)] as const);
    pairs.sort(([left], [right]) => compareStrings(left, right));
    return `{${pairs.map((pair) => pair.join(':')).join(', ')}}`;
  }
  const float = doubleValue(value);
  if (float !== undefined) return goFloat(float);
  if (value instanceof Uint) return String(value.value);
  if (value instanceof Bytes) {
    const text = decodeBytes(value, run);
    return typeof text === 'string' ? text : fail(`could not convert argument ${goQuote(text.message)} to string`);
  }
  return value instanceof TypeValue ? value.name : String(value as string | Int | boolean | null);
}

function keyText(key: Value, run: Run): string {
  const type = typeNameOf(key);
  return [...INTEGERS, 'string', 'bool'].includes(type)
    ? memberText(key, run)
    : fail(`no formatting function for map key of type ${type}`);
}

function memberText(value: Value, run: Run): string {
  const type = typeNameOf(value);
  if (!PRINTABLE.includes(type)) fail(`no formatting function for ${type}`);
  if (value instanceof Duration || value instanceof Timestamp) return value.describe();
  const float = doubleValue(value);
  const text = float === undefined ? plainText(value, run) : goFixed(float, 6);
  run.work(ENTRY_WORK + text.length * 4);
  if (type === 'bytes') return `b${goQuote(text)}`;
  return type === 'string' || !Number.isFinite(float ?? 0) ? goQuote(text) : text;
}

function clauseText(verb: Verb, precision: number, value: Value, run: Run): string {
  if (!VERBS[verb].takes.includes(typeNameOf(value))) refuse(verb, typeNameOf(value));
  if (verb === 's' || verb === 'd') return plainText(value, run);
  if (verb === 'f' || verb === 'e') return floatText(verb, precision, value, run);
  const content = value instanceof Uint || value instanceof Bytes ? value.value : (value as string | boolean | Int);
  const text =
    typeof content === 'string' || typeof content === 'object'
      ? Buffer.from(content).toString('hex')
      : BigInt(content).toString(verb === 'b' ? 2 : verb === 'o' ? 8 : 16);
  return verb === 'X' ? text.toUpperCase() : text;
}

export function formatString(template: string, args: List, run: Run): string | CelError {
  try {
    return substitute(template, args.length, (verb, precision, index) => {
      const text = clauseText(verb, precision, args[index] as Value, run);
      run.work(text.length);
      return text;
    });
  } catch (thrown) {
    if (thrown instanceof FormatFailure) return new CelError(thrown.message);
    throw thrown;
  }
}

function checkArgument(verb: Verb, node: Node): void {
  const { name } = node.type ?? types.dyn;
  if (name !== 'dyn' && !VERBS[verb].takes.includes(name)) refuse(verb, name, node.at);
  if (node.kind === 'list' || node.kind === 'map') for (const child of childrenOf(node)) checkArgument(verb, child);
}

/** Checks a literal template against a literal list of arguments. */
export function checkFormatArguments({ args: [template, list], at }: Call, issues: IssueList): void {
  if (template?.kind !== 'literal' || list?.kind !== 'list') return;
  const args = childrenOf(list);
  let used = 0;
  try {
    substitute(template.constant as string, Infinity, (verb, _, index) => {
      if (index >= args.length) throw new FormatFailure(`index ${index} out of range`);
      checkArgument(verb, args[used++] as Node);
      return '';
    });
    if (used < args.length)
      issues.add(at, `too many arguments supplied to string.format (expected ${used}, got ${args.length})`);
  } catch (thrown) {
    if (!(thrown instanceof FormatFailure)) throw thrown;
    issues.add(thrown.at ?? at, thrown.message);
  }
}
