import { MAX_JSON_DEPTH, parseJson } from './parse.ts';
import { setOwn, type Json, type JsonObject } from './values.ts';

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;
const BLANK = /^[ \t\n\r]*$/;
const BLANK_TO_COMMA = /^[ \t\n\r]*,/;

/** A list or a map that was open at a cut, and so is put together from several pieces. */
interface Container {
  readonly value: Json[] | JsonObject;
  /** Where its unread text begins: after its bracket at first, and later between a member and the next comma. */
  from: number;
  hasMembers: boolean;
}

/**
 * As `parseJson`, but yields after about every `pieceLength` characters, so that a long text need not hold the thread.
 * It only finds the commas to cut at. `JSON.parse` still reads and checks every character between them.
 */
export function* parseJsonInPieces(text: string, pieceLength: number): Generator<void, Json> {
  if (text.length <= pieceLength) return parseJson(text);
  try {
    const assembler = new Assembler(text);
    while (assembler.advance(pieceLength)) yield;
    if (assembler.value !== undefined) return assembler.value;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  // Either there was nowhere to cut, or the text is bad, and its error should name a position in the whole.
  return parseJson(text);
}

function check(isWellFormed: unknown): void {
  if (!isWellFormed) throw new SyntaxError('malformed JSON');
}

function closingQuote(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
  return text.length;
}

/** Adds the members that end before `to`. */
function absorb(text: string, container: Container, to: number): void {
  const { value, from, hasMembers } = container;
  let members = text.slice(from, to);
  container.from = to;
  if (hasMembers) {
    if (BLANK.test(members)) return;
    check(BLANK_TO_COMMA.test(members));
    members = members.slice(members.indexOf(',') + 1);
  }
  check(!BLANK.test(members));
  container.hasMembers = true;
  if (Array.isArray(value)) for (const item of parseJson(`[${members}]`) as Json[]) value.push(item);
  else for (const [key, item] of Object.entries(parseJson(`{${members}}`) as JsonObject)) setOwn(value, key, item);
}

/** Makes the container at `bracket` the next member of `parent`, in which `comma` is the last one before it, or -1. */
function attach(text: string, parent: Container, comma: number, bracket: number, value: Container['value']): void {
  if (comma >= 0) absorb(text, parent, comma);
  else check(!parent.hasMembers);
  const lead = text.slice(comma >= 0 ? comma + 1 : parent.from, bracket);
  parent.hasMembers = true;
  if (Array.isArray(parent.value)) {
    check(BLANK.test(lead));
    parent.value.push(value);
  } else setOwn(parent.value, Object.keys(JSON.parse(`{${lead}[]}`) as JsonObject)[0] as string, value);
}

class Assembler {
  /** Set once the text has been read to its end, unless it is bad or was never cut. */
  value: Json | undefined;

  readonly #text: string;
  // For each open container, the outermost first: its bracket, and its last comma that has not been read past.
  readonly #brackets: number[] = [];
  readonly #commas: number[] = [];
  /** The outermost of them, as far as a cut has reached. */
  readonly #containers: Container[] = [];
  #position = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** Reads up to the first comma after `length` more characters. Returns whether there was one. */
  advance(length: number): boolean {
    const [text, brackets, commas] = [this.#text, this.#brackets, this.#commas];
    const cutFrom = this.#position + length;
    for (let index = this.#position; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) index = closingQuote(text, index);
      else if (code === COMMA) {
        check(brackets.length);
        commas[commas.length - 1] = index;
        if (index < cutFrom) continue;
        this.#cut(index);
        return true;
      } else if (code === OPEN_LIST || code === OPEN_MAP) {
        check(brackets.push(index) <= MAX_JSON_DEPTH);
        commas.push(-1);
      } else if (code === CLOSE_LIST || code === CLOSE_MAP) {
        brackets.pop();
        commas.pop();
        if (this.#containers.length > brackets.length) this.#close(index);
        if (brackets.length === 0) break;
      }
    }
    return false;
  }

  #cut(comma: number): void {
    const [text, containers] = [this.#text, this.#containers];
    for (const bracket of this.#brackets.slice(containers.length)) {
      const value = text.charCodeAt(bracket) === OPEN_LIST ? [] : {};
      const parent = containers.at(-1);
      if (parent) {
        attach(text, parent, this.#commas[containers.length - 1] as number, bracket, value);
        this.#commas[containers.length - 1] = -1;
      } else check(BLANK.test(text.slice(0, bracket)));
      containers.push({ value, from: bracket + 1, hasMembers: false });
    }
    absorb(text, containers.at(-1) as Container, comma);
    this.#position = comma + 1;
  }

  #close(bracket: number): void {
    const text = this.#text;
    const closed = this.#containers.pop() as Container;
    check(Array.isArray(closed.value) === (text.charCodeAt(bracket) === CLOSE_LIST));
    absorb(text, closed, bracket);
    const parent = this.#containers.at(-1);
    if (parent) parent.from = bracket + 1;
    else if (BLANK.test(text.slice(bracket + 1))) this.value = closed.value;
  }
}
