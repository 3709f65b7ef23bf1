import type { IssueList } from '../issues.ts';
import type { Token } from './lexer.ts';

const OPERAND_STARTS = new Set('[ { ( . - ! true false null double int uint string name'.split(' '));
const EXPECTED_OPERAND =
  "{'[', '{', '(', '.', '-', '!', 'true', 'false', 'null', NUM_FLOAT, NUM_INT, NUM_UINT, STRING, BYTES, IDENTIFIER}";

function shown(text: string): string {
  return `'${text.replaceAll('\n', '\\n').replaceAll('\r', '\\r').replaceAll('\t', '\\t')}'`;
}

/** Words syntax errors as cel-go's ANTLR parser does, but stops at the first where that one recovers. */
export class TokenStream {
  private position = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly issues: IssueList,
  ) {}

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.position + ahead, this.tokens.length - 1)] as Token;
  }

  /** The end of the last token taken. */
  get end(): number {
    return this.peek(-1).end;
  }

  next(): Token {
    const token = this.peek();
    this.position++;
    return token;
  }

  accept(kind: string): Token | undefined {
    return this.peek().kind === kind ? this.next() : undefined;
  }

  expect(kind: string): Token {
    const token = this.accept(kind);
    if (token) return token;
    const expected = kind === 'end' ? '<EOF>' : kind === 'name' ? 'IDENTIFIER' : `'${kind}'`;
    if (this.peek().kind === 'end' && kind !== ':') return this.fail(`missing ${expected} at '<EOF>'`);
    return this.unexpected(expected, this.peek(1).kind === kind);
  }

  missingOperand(): never {
    return this.unexpected(EXPECTED_OPERAND, OPERAND_STARTS.has(this.peek(1).kind));
  }

  noViableAlternative(text: string): never {
    return this.fail(`no viable alternative at input ${shown(text)}`);
  }

  private unexpected(expected: string, fitsWithoutIt: boolean): never {
    return this.fail(
      `${fitsWithoutIt ? 'extraneous' : 'mismatched'} input ${shown(this.peek().text)} expecting ${expected}`,
    );
  }

  private fail(message: string): never {
    return this.issues.abandon(this.peek().start, `Syntax error: ${message}`);
  }
}
