import { checkedInt, checkedUint } from '../runtime/arithmetic.ts';
import { Bytes, CelError, double, type Result } from '../values.ts';
import type { Token } from './lexer.ts';

const ESCAPE = /(\\(?:[0-3]..|[xX]..|u.{4}|U.{8}|.))/;
const LETTERS: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

function escapedCode(escape: string): number {
  const letter = escape.charAt(1);
  if (escape.length === 2) return LETTERS[letter] ?? letter.charCodeAt(0);
  return /\d/.test(letter) ? parseInt(escape.slice(1), 8) : parseInt(escape.slice(2), 16);
}

function stringValue(text: string): Result {
  const [opening, bytes, raw, quote = ''] = /^(b?)(r?)('''|"""|.)/i.exec(text) as RegExpExecArray;
  const body = text.slice(opening.length, -quote.length).replace(/\r\n?/g, '\n');
  // The odd parts are the escapes.
  const parts = raw ? [body] : body.split(ESCAPE);
  if (bytes) {
    if (parts.some((part, index) => index % 2 && /^\\u/i.test(part))) return new CelError('unable to unescape string');
    return new Bytes(
      Buffer.concat(parts.map((part, index) => (index % 2 ? Buffer.of(escapedCode(part)) : Buffer.from(part)))),
    );
  }
  let value = '';
  for (const [index, part] of parts.entries()) {
    const code = index % 2 ? escapedCode(part) : 0;
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return new CelError('invalid unicode code point');
    value += index % 2 ? String.fromCodePoint(code) : part;
  }
  return value;
}

export function literalValue({ kind, text }: Token, negative: boolean): Result {
  if (kind === 'string') return stringValue(text);
  if (kind === 'null') return null;
  if (kind === 'true' || kind === 'false') return kind === 'true';
  if (kind === 'double') {
    return Number.isFinite(Number(text)) ? double(negative ? -text : +text) : new CelError('invalid double literal');
  }
  const value =
    kind === 'uint' ? checkedUint(BigInt(text.slice(0, -1))) : checkedInt(BigInt(text) * (negative ? -1n : 1n));
  return value instanceof CelError ? new CelError(`invalid ${kind} literal`) : value;
}
