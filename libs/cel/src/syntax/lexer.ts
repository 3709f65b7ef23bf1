import type { IssueList } from '../issues.ts';

export interface Token {
  /** Operators and keywords are their own kind. */
  readonly kind: 'name' | 'escaped' | 'int' | 'uint' | 'double' | 'string' | 'end' | (string & {});
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

const BLANK = /[\t\n\f\r ]+|\/\/[^\n]*/y;
const OPENING_QUOTE = /[bB]?([rR]?)('''|"""|'|")/y;
const NAME = /[A-Za-z_]\w*/y;
const OPERATOR = /[=!<>]=|&&|\|\||[-+*/%!<>?:,()[\]{}]|\.(?!\d)/y;
const DOUBLE = /\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+/y;
const INTEGER = /(?:0x[\da-fA-F]+|\d+)[uU]?/y;
const ESCAPED_NAME = /`[\w.\-/ ]+`/y;
const ESCAPE = /\\(?:[abfnrtv"'\\?`]|[0-3][0-7]{2}|[xX][\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})/y;
/** As far as ANTLR reads before it gives up: through the first character that cannot continue a token. */
const BAD_ESCAPE = /\\(?:[0-3][0-7]?|[xXuU][\da-fA-F]*)?[^]?/uy;
const BAD_TOKEN = /[=&|][^]?|`[\w.\-/ ]*[^]?|[^]/uy;

const KEYWORDS = new Set(['true', 'false', 'null', 'in']);

function endOf(pattern: RegExp, source: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(source) ? pattern.lastIndex : 0;
}

type Scanned = readonly [kind: string | undefined, end: number];

function scanString(source: string, start: number, quote: string, raw: boolean): Scanned {
  let index = start;
  while (!source.startsWith(quote, index)) {
    const character = source[index];
    if (character === undefined) return [undefined, index];
    if (quote.length === 1 && (character === '\n' || character === '\r')) return [undefined, index + 1];
    const next = character === '\\' && !raw ? endOf(ESCAPE, source, index) : index + 1;
    if (next === 0) return [undefined, endOf(BAD_ESCAPE, source, index)];
    index = next;
  }
  return ['string', index + quote.length];
}

function scan(source: string, start: number): Scanned {
  let end = endOf(OPERATOR, source, start);
  if (end) return [source.slice(start, end), end];

  OPENING_QUOTE.lastIndex = start;
  const opening = OPENING_QUOTE.exec(source);
  const string = opening && scanString(source, OPENING_QUOTE.lastIndex, opening[2] as string, opening[1] !== '');
  if (string?.[0]) return string;
  if ((end = endOf(NAME, source, start))) return ['name', end];
  if (string) return string;
  if ((end = endOf(DOUBLE, source, start))) return ['double', end];
  if ((end = endOf(INTEGER, source, start))) return [/u/i.test(source.charAt(end - 1)) ? 'uint' : 'int', end];
  if ((end = endOf(ESCAPED_NAME, source, start))) return ['escaped', end];
  return [undefined, endOf(BAD_TOKEN, source, start)];
}

/** Text that is no token is reported and skipped. The last token is of kind `end`. */
export function tokenize(source: string, issues: IssueList): Token[] {
  const tokens: Token[] = [];
  let start = 0;
  while (start < source.length) {
    const afterBlank = endOf(BLANK, source, start);
    if (afterBlank) {
      start = afterBlank;
      continue;
    }
    const [kind, end] = scan(source, start);
    const text = source.slice(start, end);
    if (kind === undefined) issues.add(start, `Syntax error: token recognition error at: '${text}'`);
    else tokens.push({ kind: kind === 'name' && KEYWORDS.has(text) ? text : kind, text, start, end });
    start = end;
  }
  tokens.push({ kind: 'end', text: '<EOF>', start, end: start });
  return tokens;
}
