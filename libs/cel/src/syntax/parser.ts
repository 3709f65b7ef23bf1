import type { IssueList } from '../issues.ts';
import { codePointCount } from '../runtime/go-text.ts';
import { CelError } from '../values.ts';
import { childrenOf, type Item, type Node, type Span } from './ast.ts';
import { tokenize, type Token } from './lexer.ts';
import { literalValue } from './literals.ts';
import { expandMacro, type LibraryMacro } from './macros.ts';
import { TokenStream } from './token-stream.ts';

/** Both are cel-go's limits. Every later stage may recurse over a tree of this depth. */
const MAX_EXPRESSION_LENGTH = 100_000;
const MAX_EXPRESSION_DEPTH = 250;

const RESERVED = new Set(
  'as break const continue else for function if import let loop namespace package return var void while'.split(' '),
);
const LITERALS = new Set(['int', 'uint', 'double', 'string', 'true', 'false', 'null']);
const PRECEDENCE = new Map<string, number>([
  ...['<', '<=', '>', '>=', '==', '!=', 'in'].map((operator) => [operator, 1] as const),
  ...['+', '-'].map((operator) => [operator, 2] as const),
  ...['*', '/', '%'].map((operator) => [operator, 3] as const),
]);

/** Reports into `issues`, and throws `Abandoned` when there can be no tree. */
export function parse(source: string, issues: IssueList, macros: readonly LibraryMacro[] = []): Node {
  const length = codePointCount(source);
  if (length > MAX_EXPRESSION_LENGTH) {
    issues.abandon(0, `expression code point size exceeds limit: size: ${length}, limit ${MAX_EXPRESSION_LENGTH}`);
  }
  const tokens = new TokenStream(tokenize(source, issues), issues);
  const root = new Parser(source, tokens, issues, macros).expression();
  tokens.expect('end');
  limitDepth(root, 0, issues);
  return root;
}

/** Chains such as `a + b + …` and `a.b.…` are parsed in a loop, but make a deep tree. */
function limitDepth(node: Node, depth: number, issues: IssueList): void {
  if (depth > MAX_EXPRESSION_DEPTH * 2) issues.abandon(node.at, 'max recursion depth exceeded');
  for (const child of childrenOf(node)) limitDepth(child, depth + 1, issues);
}

class Parser {
  private depth = 0;

  constructor(
    private readonly source: string,
    private readonly tokens: TokenStream,
    private readonly issues: IssueList,
    private readonly macros: readonly LibraryMacro[],
  ) {}

  expression(): Node {
    const { start } = this.tokens.peek();
    if (++this.depth > MAX_EXPRESSION_DEPTH) {
      this.issues.abandon(start, `expression recursion limit exceeded: ${MAX_EXPRESSION_DEPTH}`);
    }
    let node = this.logical('||');
    const question = this.tokens.accept('?');
    if (question) {
      const whenTrue = this.logical('||');
      this.tokens.expect(':');
      const whenFalse = this.expression();
      node = { kind: 'conditional', condition: node, whenTrue, whenFalse, ...this.span(start, question) };
    }
    this.depth--;
    return node;
  }

  private span(start: number, anchor: Token): Span {
    return { start, end: this.tokens.end, at: anchor.start };
  }

  private logical(operator: '&&' | '||'): Node {
    const { start } = this.tokens.peek();
    const terms: Node[] = [];
    let anchor: Token | undefined;
    do {
      terms.push(operator === '||' ? this.logical('&&') : this.binary(1));
      anchor ??= this.tokens.peek();
    } while (this.tokens.accept(operator));
    return terms.length === 1 ? (terms[0] as Node) : { kind: 'logical', operator, terms, ...this.span(start, anchor) };
  }

  private binary(lowest: number): Node {
    const { start } = this.tokens.peek();
    let left = this.unary();
    for (;;) {
      const precedence = PRECEDENCE.get(this.tokens.peek().kind) ?? 0;
      if (precedence < lowest) return left;
      const operator = this.tokens.next();
      const args = [left, this.binary(precedence + 1)];
      const name = operator.kind === 'in' ? '@in' : `_${operator.kind}_`;
      left = { kind: 'call', name, isMethod: false, args, ...this.span(start, operator) };
    }
  }

  private atSignedNumber(): boolean {
    return this.tokens.peek().kind === '-' && ['int', 'double'].includes(this.tokens.peek(1).kind);
  }

  private unary(): Node {
    const operator = this.tokens.peek();
    if ((operator.kind !== '!' && operator.kind !== '-') || this.atSignedNumber()) return this.member();
    let count = 0;
    while (this.tokens.accept(operator.kind)) count++;
    const operand = this.member();
    if (count % 2 === 0) return operand;
    return {
      kind: 'call',
      name: `${operator.kind}_`,
      isMethod: false,
      args: [operand],
      ...this.span(operator.start, operator),
    };
  }

  private member(): Node {
    const { start } = this.tokens.peek();
    let operand = this.primary();
    for (;;) {
      const opening = this.tokens.accept('.') ?? this.tokens.accept('[');
      if (!opening) return operand;
      const mode = this.tokens.accept('?') ? 'optional' : 'plain';
      if (opening.kind === '[') {
        const key = this.expression();
        this.tokens.expect(']');
        operand = { kind: 'index', operand, key, mode, ...this.span(start, opening) };
        continue;
      }
      const { kind, end } = this.tokens.peek();
      if (kind !== 'name' && kind !== 'escaped') this.tokens.noViableAlternative(this.source.slice(opening.start, end));
      const field = this.fieldName();
      operand =
        mode === 'plain' && this.tokens.peek().kind === '('
          ? this.call(field, start, operand)
          : { kind: 'select', operand, field, mode, ...this.span(start, opening) };
    }
  }

  private fieldName(): string {
    const escaped = this.tokens.accept('escaped');
    if (escaped) this.issues.add(escaped.start, "unsupported syntax: '`'");
    return (escaped ?? this.tokens.expect('name')).text;
  }

  private call(name: string, start: number, receiver?: Node): Node {
    const opening = this.tokens.expect('(');
    const args = receiver ? [receiver] : [];
    if (!this.tokens.accept(')')) {
      do args.push(this.expression());
      while (this.tokens.accept(','));
      this.tokens.expect(')');
    }
    const isMethod = receiver !== undefined;
    return expandMacro({ kind: 'call', name, isMethod, args, ...this.span(start, opening) }, this.issues, this.macros);
  }

  private primary(): Node {
    const first = this.tokens.peek();
    if (LITERALS.has(first.kind) || this.atSignedNumber()) return this.literal();
    if (first.kind === 'name' || first.kind === '.') return this.named();
    if (this.tokens.accept('(')) {
      const inner = this.expression();
      this.tokens.expect(')');
      return inner;
    }
    if (this.tokens.accept('[')) {
      const items = this.items(']', () => ({ value: this.expression() }));
      return { kind: 'list', items, ...this.span(first.start, first) };
    }
    if (!this.tokens.accept('{')) this.tokens.missingOperand();
    const items = this.items('}', () => {
      const key = this.expression();
      this.tokens.expect(':');
      return { key, value: this.expression() };
    });
    return { kind: 'map', items, ...this.span(first.start, first) };
  }

  private items<T extends { value: Node }>(closing: string, item: () => T): (T & Item)[] {
    const items: (T & Item)[] = [];
    // The grammar allows `[,]`.
    if (!this.tokens.accept(',')) {
      while (this.tokens.peek().kind !== closing) {
        items.push({ optional: this.tokens.accept('?') !== undefined, ...item() });
        if (!this.tokens.accept(',')) break;
      }
    }
    this.tokens.expect(closing);
    return items;
  }

  private literal(): Node {
    const first = this.tokens.peek();
    const negative = this.tokens.accept('-') !== undefined;
    const value = literalValue(this.tokens.next(), negative);
    if (value instanceof CelError) this.issues.add(first.start, value.message);
    return { kind: 'literal', constant: value instanceof CelError ? null : value, ...this.span(first.start, first) };
  }

  /** A variable, a call or an object literal. A leading dot stays in the name. */
  private named(): Node {
    const { start } = this.tokens.peek();
    const dot = this.tokens.accept('.') ? '.' : '';
    const token = this.tokens.expect('name');
    let ahead = 0;
    while (this.tokens.peek(ahead).kind === '.' && this.tokens.peek(ahead + 1).kind === 'name') ahead += 2;
    if (this.tokens.peek(ahead).kind === '{') return this.struct(token.text, start);

    if (RESERVED.has(token.text)) this.issues.add(start, `reserved identifier: ${token.text}`);
    if (this.tokens.peek().kind === '(') return this.call(dot + token.text, start);
    return { kind: 'identifier', name: dot + token.text, ...this.span(start, token) };
  }

  private struct(firstName: string, start: number): Node {
    let name = firstName;
    while (this.tokens.peek().kind !== '{') name += this.tokens.next().text;
    const opening = this.tokens.next();
    const items = this.items('}', () => ({
      field: this.fieldName(),
      at: this.tokens.expect(':').start,
      value: this.expression(),
    }));
    return { kind: 'struct', name, items, ...this.span(start, opening) };
  }
}
