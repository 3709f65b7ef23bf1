// Most manifests use a small part of YAML, which this reads in one pass and with no tree. It reports nothing: at
// anything else, valid or not, it gives up, and the full reader decides.
import type { Json, JsonObject } from '@usher/json';
import { resolvePlain } from './yaml-scalars.ts';

/** Well below the full reader's limits, so that only that one need count. */
const MAX_LENGTH = 200_000;
const MAX_DEPTH = 50;

/** Tabs, control characters, unusual spaces and line breaks, and surrogates. */
const UNUSUAL = /[^\n -~\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u2030-\u205e\u2060-\u2fff\u3001-\ud7ff\ue000-\ufefe]/;
const INDICATORS = new Set(Array.from('\n ?:,[]{}#&*!|>\'"%@`', (each) => each.charCodeAt(0)));
const QUOTED = /"(?:[^"\\\n]|\\["\\nt])*"|'(?:[^'\n]|'')*'/y;
const PLAIN_IN_FLOW = /(?:[^\n,[\]{}:#]|:(?=[\w/]))+/y;
const BLOCK_HEADER = /([|>])(-?)\n( +)(?=[^ \n])/y;
const [NEWLINE, SPACE, HASH, DASH, COLON, QUOTE, APOSTROPHE] = [0x0a, 0x20, 0x23, 0x2d, 0x3a, 0x22, 0x27];

const NOT_SIMPLE = new Error('not simple YAML');

function giveUp(): never {
  throw NOT_SIMPLE;
}

function plainValue(text: string): Json {
  const value = resolvePlain(text);
  return typeof value === 'number' && !Number.isFinite(value) ? giveUp() : value;
}

const plainKey = (text: string): string => (text === '<<' || resolvePlain(text) !== text ? giveUp() : text);

/** Also gives up on the few keys that every object inherits, such as `__proto__`. */
function put(object: JsonObject, key: string, value: Json): void {
  if (key in object) giveUp();
  object[key] = value;
}

class Reader {
  /** Ends with a line break. */
  private readonly text: string;
  private at = 0;
  /** The column of the block node at `at`, or -1 at the end. */
  private indent = 0;

  constructor(text: string) {
    this.text = text;
  }

  document(): Json {
    this.toContent(0);
    const value = this.indent < 0 ? null : this.block(-1, 0);
    return this.indent < 0 ? value : giveUp();
  }

  private skipSpaces(from: number): number {
    while (this.text.charCodeAt(from) === SPACE) from++;
    return from;
  }

  private isBlankAt(offset: number): boolean {
    const code = this.text.charCodeAt(offset);
    return code === SPACE || code === NEWLINE;
  }

  private isAtDash(): boolean {
    return this.text.charCodeAt(this.at) === DASH && this.isBlankAt(this.at + 1);
  }

  /** From the start of a line, past empty lines and comments. */
  private toContent(line: number): void {
    const { text } = this;
    while (line < text.length) {
      this.at = this.skipSpaces(line);
      this.indent = this.at - line;
      const code = text.charCodeAt(this.at);
      if (this.indent === 0 && (text.startsWith('...', line) || text.startsWith('---', line))) giveUp();
      if (code !== NEWLINE && code !== HASH) return;
      line = text.indexOf('\n', this.at) + 1;
    }
    this.indent = -1;
  }

  /** Goes to the next line's content, unless this line has more. */
  private endsLine(): boolean {
    const { text } = this;
    const end = (this.at = this.skipSpaces(this.at));
    const code = text.charCodeAt(end);
    if (code === NEWLINE) this.toContent(end + 1);
    else if (code === HASH && text.charCodeAt(end - 1) === SPACE) this.toContent(text.indexOf('\n', end) + 1);
    else return false;
    return true;
  }

  private block(parent: number, depth: number): Json {
    if (depth > MAX_DEPTH) giveUp();
    if (this.isAtDash()) return this.sequence(depth);
    const { indent } = this;
    let key = this.key();
    if (key === undefined) return this.inline(parent, depth);
    const object: JsonObject = {};
    for (; ; key = this.key() ?? giveUp()) {
      if (!this.endsLine()) put(object, key, this.inline(indent, depth));
      else if (this.indent > indent || (this.indent === indent && this.isAtDash()))
        put(object, key, this.block(indent, depth + 1));
      else put(object, key, null);
      if (this.indent !== indent) return this.indent < indent ? object : giveUp();
    }
  }

  private sequence(depth: number): Json[] {
    const { indent } = this;
    const items: Json[] = [];
    while (this.indent === indent && this.isAtDash()) {
      const dash = this.at++;
      if (!this.endsLine()) this.indent += this.at - dash;
      items.push(this.indent > indent ? this.block(indent, depth + 1) : giveUp());
    }
    return this.indent > indent ? giveUp() : items;
  }

  /** Moves past the colon, if there is a key. */
  private key(): string | undefined {
    const { text, at } = this;
    const isQuoted = this.isAtQuote();
    const quoted = isQuoted ? this.quoted() : undefined;
    const end = isQuoted ? this.at : this.isAtPlain() ? this.endOfPlain() : at;
    const isKey = end > at && text.charCodeAt(end) === COLON && this.isBlankAt(end + 1);
    this.at = isKey ? end + 1 : at;
    return isKey ? (quoted ?? plainKey(text.slice(at, end))) : undefined;
  }

  private isAtQuote(): boolean {
    const code = this.text.charCodeAt(this.at);
    return code === QUOTE || code === APOSTROPHE;
  }

  private isAtPlain(): boolean {
    return !INDICATORS.has(this.text.charCodeAt(this.at)) && !this.isAtDash();
  }

  /** Before any trailing spaces. */
  private endOfPlain(): number {
    const { text } = this;
    let end = this.at;
    for (let index = end, code; (code = text.charCodeAt(index)) !== NEWLINE; index++) {
      if (code === COLON ? this.isBlankAt(index + 1) : code === HASH && end < index) break;
      if (code !== SPACE) end = index + 1;
    }
    return end;
  }

  private take(pattern: RegExp): RegExpExecArray {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text) ?? giveUp();
    this.at = pattern.lastIndex;
    return match;
  }

  private quoted(): string {
    const [written] = this.take(QUOTED);
    return written[0] === '"' ? (JSON.parse(written) as string) : written.slice(1, -1).replaceAll("''", "'");
  }

  /** A value that starts in the middle of a line. */
  private inline(parent: number, depth: number): Json {
    const { text, at } = this;
    let value: Json;
    if (this.isAtPlain()) value = plainValue(text.slice(at, (this.at = this.endOfPlain())));
    else if (text[at] === '|' || text[at] === '>') return this.blockScalar(parent);
    else value = this.flow(depth);
    return this.endsLine() ? value : giveUp();
  }

  private blockScalar(parent: number): string {
    const { text } = this;
    const [, style, strips, margin = ''] = this.take(BLOCK_HEADER);
    if (parent < 0 || margin.length <= parent) giveUp();
    const lines: string[] = [];
    let start = this.at - margin.length;
    for (let end; text.startsWith(margin, start) || text[start] === '\n'; start = end + 1) {
      end = text.indexOf('\n', start);
      lines.push(text.slice(start + margin.length, end));
    }
    // A line of spaces may or may not belong to the text.
    if (text[this.skipSpaces(start)] === '\n' || lines.some((line) => line && !line.trimStart())) giveUp();
    while (lines.at(-1) === '') lines.pop();
    if (style === '>' && lines.includes('')) giveUp();
    this.toContent(start);
    const isFolded = (index: number): boolean =>
      style === '>' && lines[index]![0] !== ' ' && lines[index - 1]![0] !== ' ';
    return (
      lines.map((line, index) => (index ? (isFolded(index) ? ' ' : '\n') : '') + line).join('') + (strips ? '' : '\n')
    );
  }

  private plainInFlow(): string {
    const text = this.isAtPlain() ? this.take(PLAIN_IN_FLOW)[0].trimEnd() : giveUp();
    return text === '-' ? giveUp() : text;
  }

  private accept(token: string): boolean {
    if (!this.text.startsWith(token, this.at)) return false;
    this.at = this.skipSpaces(this.at + token.length);
    return true;
  }

  /** Within one line. */
  private flow(depth: number): Json {
    if (depth > MAX_DEPTH) giveUp();
    if (this.isAtQuote()) return this.quoted();
    const collection: Json[] | JsonObject | undefined = this.accept('[') ? [] : this.accept('{') ? {} : undefined;
    if (!collection) return plainValue(this.plainInFlow());
    const closing = Array.isArray(collection) ? ']' : '}';
    for (let isFirst = true; !this.accept(closing); isFirst = false) {
      if (!isFirst && !this.accept(',')) giveUp();
      if (Array.isArray(collection)) collection.push(this.flow(depth + 1));
      else {
        const key = this.isAtQuote() ? this.quoted() : plainKey(this.plainInFlow());
        put(collection, key, this.accept(': ') ? this.flow(depth + 1) : giveUp());
      }
      this.at = this.skipSpaces(this.at);
    }
    return collection;
  }
}

/** The value of one document, or undefined if it needs the full reader. */
export function readSimpleYaml(written: string): Json | undefined {
  if (written.length > MAX_LENGTH) return undefined;
  const text = written.includes('\r') ? written.replaceAll('\r\n', '\n') : written;
  if (!text.endsWith('\n') || UNUSUAL.test(text)) return undefined;
  try {
    return new Reader(text).document();
  } catch (thrown) {
    if (thrown === NOT_SIMPLE) return undefined;
    throw thrown;
  }
}
