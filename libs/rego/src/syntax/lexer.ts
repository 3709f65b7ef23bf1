import { RegoError, type Place } from '../errors.ts';

export interface Token extends Place {
  /** A template is `$"`, then `text` tokens and expressions in braces, then `"`. */
  kind: 'name' | 'number' | 'string' | 'text' | 'symbol' | 'end';
  /** For a string or a text, what it stands for. */
  text: string;
  end: number;
  startsLine: boolean;
}

const BLANK = /[ \t\r\n]+|#[^\n]*/y;
const WORD = /([A-Za-z_]\w*)|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|:=|[=!<>]=|\$["`]|[-+*/%&|<>=()[\]{},;:.]/y;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/y;

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

export function tokenize(text: string, source: number): Token[] {
  const tokens: Token[] = [];
  /** For each open brace, the quote of the template that it interrupts. */
  const braces: (string | undefined)[] = [];
  let offset = text.startsWith('\ufeff') ? 1 : 0;
  let startsLine = true;

  const refuse = (reason: string, at: number): never => {
    throw new RegoError('rego_parse_error', reason, { source, offset: at });
  };
  const push = (kind: Token['kind'], value: string, end: number): void => {
    tokens.push({ kind, text: value, source, offset, end, startsLine });
    [offset, startsLine] = [end, false];
  };
  const readText = (from: number, quote: string, inTemplate: boolean): [value: string, end: number] => {
    let value = '';
    for (let index = from; ;) {
      const character = text[index];
      if (character === undefined || (character === '\n' && quote === '"')) refuse('non-terminated string', offset);
      if (character === quote || (inTemplate && character === '{')) return [value, index];
      if (inTemplate && text.startsWith('\\{', index)) [value, index] = [`${value}{`, index + 2];
      else if (character === '\\' && quote === '"') {
        const [escape] = matchAt(ESCAPE, text, index) ?? refuse('illegal escape sequence', index);
        [value, index] = [value + (JSON.parse(`"${escape}"`) as string), index + escape.length];
      } else [value, index] = [value + character, index + 1];
    }
  };
  const continueTemplate = (quote: string): void => {
    push('text', ...readText(offset, quote, true));
    if (text[offset] === '{') braces.push(quote);
    push('symbol', text[offset] === '{' ? '{' : '"', offset + 1);
  };

  while (offset < text.length) {
    const [blank] = matchAt(BLANK, text, offset) ?? [];
    const character = text.charAt(offset);
    if (blank) [offset, startsLine] = [offset + blank.length, startsLine || blank.includes('\n')];
    else if (character === '"' || character === '`') {
      const [value, end] = readText(offset + 1, character, false);
      push('string', value, end + 1);
    } else {
      const [word, name, number] =
        matchAt(WORD, text, offset) ?? refuse(`illegal character ${JSON.stringify(character)}`, offset);
      if (number && (/^0\d/.test(number) || /\w/.test(text.charAt(offset + word.length))))
        refuse('illegal number format', offset);
      push(name ? 'name' : number ? 'number' : 'symbol', word.startsWith('$') ? '$"' : word, offset + word.length);
      if (word === '{') braces.push(undefined);
      const quote = word === '}' ? braces.pop() : word.startsWith('$') ? word[1] : undefined;
      if (quote) continueTemplate(quote);
    }
  }
  push('end', '', offset);
  return tokens;
}
