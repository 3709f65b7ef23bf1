// Bodies, expressions and terms.
import type { Place } from '../errors.ts';
import { parseNumber } from '../values/numbers.ts';
import { namesOf, type Expression, type Literal, type Term } from './ast.ts';
import type { TokenStream } from './token-stream.ts';

/** Each operator's precedence, and the built-in that it stands for. */
const OPERATORS = new Map(
  [
    { in: 'internal.member_2' },
    { '==': 'equal', '!=': 'neq', '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' },
    { '|': 'or' },
    { '&': 'and' },
    { '+': 'plus', '-': 'minus' },
    { '*': 'mul', '/': 'div', '%': 'rem' },
  ].flatMap((level, precedence) =>
    Object.entries(level).map(([symbol, name]) => [symbol, { name: name as string, precedence }] as const),
  ),
);
const ABOVE_IN = 1;

const CONSTANTS = new Map([
  ['null', null],
  ['true', true],
  ['false', false],
]);

function operatorCall(name: string, args: Term[], at: Place): Term {
  return { kind: 'call', at, name: [name], args, operator: true };
}

/** Up to and including `close`. */
function parseBody(tokens: TokenStream, close: string): Literal[] {
  if (tokens.at(close)) tokens.refuse('found empty body');
  const body: Literal[] = [];
  do {
    body.push(tokens.nested(() => parseLiteral(tokens)));
    if (!tokens.accept(';') && !tokens.at(close) && !tokens.peek().startsLine)
      tokens.unexpected(`a new line, ";" or "${close}"`);
  } while (!tokens.accept(close));
  return body;
}

export function parseBlock(tokens: TokenStream): Literal[] {
  tokens.expect('{');
  return parseBody(tokens, '}');
}

export function parseLiteral(tokens: TokenStream): Literal {
  const at = tokens.peek();
  const expression = tokens.accept('some')
    ? parseSome(tokens)
    : tokens.accept('every')
      ? parseEvery(tokens)
      : tokens.accept('not')
        ? parseNot(tokens)
        : parseExpression(tokens);
  const replacements: Literal['replacements'] = [];
  while (tokens.accept('with')) {
    const target = parseOperand(tokens);
    tokens.expect('as');
    replacements.push({ target, value: parseTerm(tokens) });
  }
  return { at, expression, replacements };
}

function parseNot(tokens: TokenStream): Expression {
  const at = tokens.peek();
  if (tokens.notCoversOperands && tokens.at('{')) return { kind: 'none', body: parseBlock(tokens), braced: true };
  const expression = parseExpression(tokens);
  if (expression.kind === 'assign') tokens.refuse('cannot assign vars inside negated expression', at);
  if (!tokens.notCoversOperands) return { kind: 'not', expression };
  return { kind: 'none', body: [{ at, expression, replacements: [] }], braced: false };
}

function parseExpression(tokens: TokenStream): Expression {
  const left = parseTermOrPair(tokens);
  const kind = tokens.accept(':=') ? 'assign' : tokens.accept('=') ? 'unify' : undefined;
  return kind ? { kind, left, right: parseTermOrPair(tokens) } : { kind: 'term', term: left };
}

function parseSome(tokens: TokenStream): Expression {
  const names = [parseTerm(tokens, ABOVE_IN)];
  while (tokens.accept(',')) names.push(parseTerm(tokens, ABOVE_IN));
  if (names.length <= 2 && tokens.accept('in')) {
    return { kind: 'some', value: names.pop() as Term, key: names.pop(), domain: parseTerm(tokens, ABOVE_IN) };
  }
  return names.every(({ kind }) => kind === 'name') ? { kind: 'declare', names } : tokens.unexpected('"in"');
}

function parseEvery(tokens: TokenStream): Expression {
  const at = tokens.peek();
  const head = parseSome(tokens);
  if (head.kind !== 'some' || head.value.kind !== 'name' || (head.key && head.key.kind !== 'name')) {
    return tokens.refuse('expected "every x in xs" or "every key, x in xs"', at);
  }
  return { ...head, kind: 'every', body: parseBlock(tokens) };
}

/** Outside a list, `key, value in collection` is a term too. */
export function parseTermOrPair(tokens: TokenStream): Term {
  const first = parseTerm(tokens);
  if (!tokens.keywords.has('in') || !tokens.accept(',')) return first;
  const value = parseTerm(tokens, ABOVE_IN);
  tokens.expect('in');
  const pair = operatorCall('internal.member_3', [first, value, parseTerm(tokens, ABOVE_IN)], first.at);
  return tokens.nested(() => parseOperators(tokens, pair, 0));
}

function parseTerm(tokens: TokenStream, lowest = 0): Term {
  return tokens.nested(() => parseOperators(tokens, parseOperand(tokens), lowest));
}

function parseOperators(tokens: TokenStream, first: Term, lowest: number): Term {
  for (let left = first; ; tokens.descend()) {
    const { text } = tokens.peek();
    const operator = OPERATORS.get(text);
    if (!operator || operator.precedence < lowest || !tokens.accept(text)) return left;
    left = operatorCall(operator.name, [left, parseTerm(tokens, operator.precedence + 1)], left.at);
  }
}

/** The `.name` and `[key]` parts that follow. */
export function parsePath(tokens: TokenStream): Term[] {
  const path: Term[] = [];
  while (tokens.touches('.') || tokens.touches('[')) {
    if (tokens.next().text === '[') {
      path.push(parseTermOrPair(tokens));
      tokens.expect(']');
    } else if (tokens.peek().kind === 'name')
      path.push({ kind: 'scalar', at: tokens.peek(), value: tokens.next().text });
    else tokens.unexpected('a name');
  }
  return path;
}

/** Up to and including `close`. A comma may end the list. */
export function parseList(tokens: TokenStream, close: string, items: Term[] = [], keyed = false): Term[] {
  while (!tokens.accept(close)) {
    if (items.length > 0 && !tokens.accept(',')) tokens.unexpected(`"," or "${close}"`);
    if (items.length > 0 && tokens.accept(close)) break;
    items.push(parseTerm(tokens));
    if (keyed) items.push((tokens.expect(':'), parseTerm(tokens)));
  }
  return items;
}

function parseOperand(tokens: TokenStream): Term {
  const withPath = (base: Term): Term => {
    const path = base.kind === 'scalar' ? [] : parsePath(tokens);
    return path.length === 0 ? base : { kind: 'ref', at: base.at, base, path };
  };
  const term = withPath(parsePrimary(tokens));
  const name = tokens.touches('(') && namesOf(term);
  if (!name) return term;
  tokens.next();
  const args = parseList(tokens, ')');
  if (name.join() === 'set' && args.length === 0)
    return withPath({ kind: 'collection', at: term.at, type: 'set', items: [] });
  return withPath({ kind: 'call', at: term.at, name, args, operator: false });
}

function parsePrimary(tokens: TokenStream): Term {
  const at = tokens.peek();
  if (at.kind === 'string') return { kind: 'scalar', at, value: tokens.next().text };
  if (at.kind === 'number' || (tokens.at('-') && tokens.peek(1).kind === 'number')) {
    const text = (tokens.accept('-') ? '-' : '') + tokens.next().text;
    return { kind: 'scalar', at, value: parseNumber(text) ?? tokens.refuse('number too big', at) };
  }
  if (CONSTANTS.has(at.text) && tokens.accept(at.text))
    return { kind: 'scalar', at, value: CONSTANTS.get(at.text) ?? null };
  if (at.kind === 'name' && (!tokens.atKeyword() || (at.text === 'contains' && tokens.touches('(', 1)))) {
    return { kind: 'name', at, name: tokens.next().text };
  }
  if (tokens.accept('[')) return parseCollection(tokens, at, ']');
  if (tokens.accept('{')) return parseCollection(tokens, at, '}');
  if (tokens.accept('$"')) return parseTemplate(tokens, at);
  if (!tokens.accept('(')) tokens.unexpected('a term');
  const inner = parseTermOrPair(tokens);
  tokens.expect(')');
  return inner;
}

function parseCollection(tokens: TokenStream, at: Place, close: string): Term {
  if (tokens.accept(close)) return { kind: 'collection', at, type: close === ']' ? 'array' : 'object', items: [] };
  // As in OPA, a bar after anything but plain operands is a union.
  let isPlain = true;
  const parseHead = (): Term => {
    const operand = parseOperand(tokens);
    const term = tokens.at('|') && isPlain ? operand : parseOperators(tokens, operand, 0);
    isPlain &&= term === operand;
    return term;
  };
  const head = [tokens.nested(parseHead)];
  const type = close === ']' ? 'array' : tokens.accept(':') ? 'object' : 'set';
  if (type === 'object') head.push(tokens.nested(parseHead));
  if (tokens.accept('|')) return { kind: 'comprehension', at, type, head, body: parseBody(tokens, close) };
  return { kind: 'collection', at, type, items: parseList(tokens, close, head, type === 'object') };
}

function parseTemplate(tokens: TokenStream, at: Place): Term {
  const parts: (string | Literal)[] = [tokens.next().text];
  while (tokens.accept('{')) {
    const literal = parseLiteral(tokens);
    if (literal.expression.kind !== 'term') tokens.refuse('a template string takes only terms', literal.at);
    tokens.expect('}');
    parts.push(literal, tokens.next().text);
  }
  tokens.expect('"');
  return { kind: 'template', at, parts };
}
