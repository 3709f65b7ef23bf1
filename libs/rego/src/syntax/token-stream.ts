import { RegoError, type Place } from '../errors.ts';
import type { Token } from './lexer.ts';

/** Far above any real policy, and low enough that every later pass may recurse. */
const MAX_DEPTH = 100;

const KEYWORDS = ['package', 'import', 'as', 'default', 'else', 'not', 'some', 'with', 'null', 'true', 'false'];

/** Keywords in v1. In v0 they are names, unless they are imported. */
export const FUTURE_KEYWORDS = ['in', 'every', 'if', 'contains'];

export class TokenStream {
  readonly keywords = new Set(KEYWORDS);
  /** Whether `future.keywords.not` is imported. */
  notCoversOperands = false;
  private position = 0;
  private depth = 0;

  constructor(private readonly tokens: readonly Token[]) {}

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.position + ahead, this.tokens.length - 1)] as Token;
  }

  next(): Token {
    const token = this.peek();
    this.position++;
    return token;
  }

  /** Whether this symbol comes with no space before it. */
  touches(symbol: string, ahead = 0): boolean {
    const token = this.peek(ahead);
    return token.kind === 'symbol' && token.text === symbol && token.offset === this.peek(ahead - 1).end;
  }

  /** A keyword that starts a reference, as in `default.name`, is a name. */
  atKeyword(): boolean {
    return this.peek().kind === 'name' && this.keywords.has(this.peek().text) && !this.touches('.', 1);
  }

  /** Whether this symbol or keyword comes next. */
  at(text: string): boolean {
    return this.peek().text === text && (this.peek().kind === 'symbol' || this.atKeyword());
  }

  accept(text: string): boolean {
    if (!this.at(text)) return false;
    this.position++;
    return true;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.unexpected(`"${text}"`);
  }

  name(): Token {
    return this.peek().kind === 'name' && !this.atKeyword() ? this.next() : this.unexpected('a name');
  }

  unexpected(wanted: string): never {
    const { kind, text } = this.peek();
    const found = kind === 'end' ? 'end of the text' : kind === 'name' || kind === 'symbol' ? `"${text}"` : kind;
    // The word is often taken for a name, and the complaint is about what follows.
    const future = [0, -1, -2]
      .map((ahead) => this.peek(ahead) as Token | undefined)
      .find(
        (token) => token?.kind === 'name' && FUTURE_KEYWORDS.includes(token.text) && !this.keywords.has(token.text),
      );
    const hint = future ? ` (in Rego v0, "${future.text}" needs "import future.keywords.${future.text}")` : '';
    return this.refuse(`unexpected ${found}: expected ${wanted}${hint}`);
  }

  refuse(reason: string, at: Place = this.peek()): never {
    throw new RegoError('rego_parse_error', reason, at);
  }

  /** One level down, until the enclosing `nested` ends. */
  descend(): void {
    if (++this.depth > MAX_DEPTH) this.refuse(`the expression is nested more than ${MAX_DEPTH} levels deep`);
  }

  nested<T>(parse: () => T): T {
    const { depth } = this;
    this.descend();
    const result = parse();
    this.depth = depth;
    return result;
  }

  /** Goes back when `parse` fails or gives nothing. Attempts must not nest, or parsing would take exponential time. */
  attempt<T>(parse: () => T | undefined): T | undefined {
    const { position, depth } = this;
    try {
      const result = parse();
      if (result !== undefined) return result;
    } catch (thrown) {
      if (!(thrown instanceof RegoError)) throw thrown;
    }
    [this.position, this.depth] = [position, depth];
    return undefined;
  }
}
