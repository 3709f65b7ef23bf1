// Rego's sprintf is Go's, with every value but a string or a number first written as Rego.
import type { Json } from '@usher/json';
import { asString } from './operands.ts';

/** An object's items are its keys and values in turn. */
export type Term =
  | { type: 'null' | 'boolean' | 'number' | 'string'; text: string }
  | { type: 'array' | 'object' | 'set'; items: Term[] };

/** Rego's order of values of different types. */
const ORDER = ['null', 'boolean', 'number', 'string', 'array', 'object', 'set'];
const RADIXES: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, x: 16, X: 16 };

/** Reads what `opa_value_dump` writes: JSON with sets, and with keys of any type. */
export function parseTerm(dump: string): Term {
  const tokens = dump.match(/"[^"\\]*(?:\\.[^"\\]*)*"|set\(\)|[\w.+-]+|[[\]{}:]/g) ?? [];
  let next = 0;
  const read = (): Term => {
    const token = tokens[next++];
    if (token === undefined) throw new Error('a value is cut short');
    if (token !== '[' && token !== '{') return scalar(token);
    const items: Term[] = [];
    let keyed = tokens[next] === '}';
    while (tokens[next] !== (token === '[' ? ']' : '}')) {
      items.push(read());
      if (tokens[next] === ':') [keyed, next] = [true, next + 1];
    }
    next++;
    if (token === '[') return { type: 'array', items };
    return keyed ? { type: 'object', items: sortPairs(items) } : { type: 'set', items: items.sort(compare) };
  };
  return read();
}

function scalar(token: string): Term {
  if (token === 'set()') return { type: 'set', items: [] };
  if (token.startsWith('"')) return { type: 'string', text: JSON.parse(token) as string };
  return {
    type: token === 'null' ? 'null' : token === 'true' || token === 'false' ? 'boolean' : 'number',
    text: token,
  };
}

function pairsOf(items: Term[]): [Term, Term][] {
  return Array.from({ length: items.length >> 1 }, (_, index) => items.slice(index * 2, index * 2 + 2) as [Term, Term]);
}

function sortPairs(items: Term[]): Term[] {
  return pairsOf(items)
    .sort(([left], [right]) => compare(left, right))
    .flat();
}

function compare(left: Term, right: Term): number {
  if (left.type !== right.type) return ORDER.indexOf(left.type) - ORDER.indexOf(right.type);
  if ('text' in left && 'text' in right) {
    if (left.type === 'number') return Number(left.text) - Number(right.text);
    return Buffer.compare(Buffer.from(left.text), Buffer.from(right.text));
  }
  const [ones, others] = [left, right].map((term) => ('items' in term ? term.items : [])) as [Term[], Term[]];
  for (const [index, one] of ones.entries()) {
    const order = others[index] ? compare(one, others[index]) : 1;
    if (order !== 0) return order;
  }
  return ones.length - others.length;
}

function show(term: Term): string {
  if ('text' in term) return term.type === 'string' ? JSON.stringify(term.text) : term.text;
  if (term.type === 'array') return `[${term.items.map(show).join(', ')}]`;
  if (term.type === 'set') return term.items.length === 0 ? 'set()' : `{${term.items.map(show).join(', ')}}`;
  const entries = pairsOf(term.items).map(([key, value]) => `${show(key)}: ${show(value)}`);
  return `{${entries.join(', ')}}`;
}

type Operand = string | number | bigint;

function operandOf(term: Term): Operand {
  if (term.type === 'number') return /^-?\d+$/.test(term.text) ? BigInt(term.text) : Number(term.text);
  return term.type === 'string' ? term.text : show(term);
}

export function sprintf(format: Json, values: Term): string {
  if (values.type !== 'array') throw new Error('an operand must be an array');
  const operands = values.items.map(operandOf);
  let next = 0;
  let indexed = false;
  const directive = /%([-+# 0]*)(\d{0,6})(?:\.(\d{0,2}))?(?:\[(\d+)\])?(.?)/gsu;
  const text = asString(format).replace(
    directive,
    (...[, flags = '', width, digits, index, verb]: (string | undefined)[]) => {
      if (!verb || verb === '%') return verb || '%!(NOVERB)';
      if (index) [next, indexed] = [Number(index) - 1, true];
      const operand = operands[next++];
      if (operand === undefined) return `%!${verb}(${index ? 'BADINDEX' : 'MISSING'})`;
      const written = write(operand, verb, digits === undefined ? undefined : Number(digits));
      if (written === undefined) return `%!${verb}(${describe(operand)})`;
      const plus = flags.includes('+') && verb !== 'v' && typeof operand !== 'string' && operand >= 0;
      return pad(plus ? `+${written}` : written, flags, Number(width));
    },
  );
  const extra = indexed ? [] : operands.slice(next);
  return extra.length > 0 ? `${text}%!(EXTRA ${extra.map(describe).join(', ')})` : text;
}

function describe(operand: Operand): string {
  const type = typeof operand === 'string' ? 'string' : typeof operand === 'bigint' ? 'int' : 'float64';
  return `${type}=${write(operand, 'v', undefined)}`;
}

/** Undefined when the verb does not suit the operand. */
function write(operand: Operand, verb: string, precision: number | undefined): string | undefined {
  const cased = (text: string): string => (verb === verb.toUpperCase() ? text.toUpperCase() : text);
  if (typeof operand === 'bigint') return RADIXES[verb] ? cased(operand.toString(RADIXES[verb])) : undefined;
  if (typeof operand === 'string') {
    const text = precision === undefined ? operand : [...operand].slice(0, precision).join('');
    if (verb === 'x' || verb === 'X') return cased(Buffer.from(text).toString('hex'));
    return verb === 'q' ? JSON.stringify(text) : verb === 'v' || verb === 's' ? text : undefined;
  }
  const exponential = (value: number, digits?: number): string =>
    value.toExponential(digits).replace(/(?<=e.)\d$/, '0$&');
  if (verb === 'f' || verb === 'F') return operand.toFixed(precision ?? 6);
  if (verb === 'e' || verb === 'E') return cased(exponential(operand, precision ?? 6));
  if (verb !== 'v' && verb !== 'g') return undefined;
  const rounded = precision ? Number(operand.toPrecision(precision)) : operand;
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 10 ** (precision || 6));
  return isPlain ? String(rounded) : exponential(rounded);
}

function pad(text: string, flags: string, width: number): string {
  const missing = Math.max(width - [...text].length, 0);
  if (flags.includes('-')) return text + ' '.repeat(missing);
  return flags.includes('0') ? text.replace(/^[+-]?/, `$&${'0'.repeat(missing)}`) : ' '.repeat(missing) + text;
}
