import { isJsonObject, parseJson, type Json } from '@usher/json';
import { MAX_DEPTH } from '../limits.ts';
import type { Steps } from '../steps.ts';
import type { Parsed, Span } from './parse-yaml.ts';
import { parseYamlTree, SyntaxFault, tooDeep } from './yaml-tree.ts';
import { treeToJson, type Reading } from './yaml-values.ts';

interface Outline {
  /** Just after the bracket that closes the value. */
  end: number;
  keys: number;
  items: Span[];
}

const JSON_HINT = 'a document that starts with "{" must be JSON, with no comments, trailing commas or bare words';
const PAUSE_EVERY = 64 * 1024;

function endOfString(text: string, start: number): number {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index;
}

/** Finds what `JSON.parse` does not tell. The text need not be valid. */
export function* outlineJson(text: string, start: number): Steps<Outline> {
  const outline: Outline = { end: text.length, keys: 0, items: [] };
  let [depth, lastString, itemStart, nextPause] = [0, 0, 0, start + PAUSE_EVERY];
  let inItems = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '"') index = endOfString(text, (lastString = index));
    else if (character === ':') {
      outline.keys++;
      if (depth === 1) inItems = text.startsWith('"items"', lastString);
    } else if (character === '{' || character === '[') {
      if (++depth > MAX_DEPTH) throw tooDeep(index);
      if (depth === 3) itemStart = index;
    } else if (character === '}' || character === ']') {
      if (depth === 3 && inItems) outline.items.push({ start: itemStart, end: index + 1 });
      if (--depth === 0) return { ...outline, end: index + 1 };
    }
    if (index < nextPause) continue;
    nextPause = index + PAUSE_EVERY;
    yield;
  }
  return outline;
}

function countKeys(value: Json): number {
  if (typeof value !== 'object' || value === null) return 0;
  const children = Object.values(value);
  return children.reduce<number>((sum, child) => sum + countKeys(child), Array.isArray(value) ? 0 : children.length);
}

/** V8 gives no position for an unexpected token. The longest prefix that is merely cut short ends just before it. */
function offsetOfUnexpectedToken(text: string): number {
  let [low, high] = [0, text.length];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    try {
      JSON.parse(text.slice(0, middle));
      low = middle;
    } catch (error) {
      if ((error as Error).message.endsWith('is not valid JSON')) high = middle - 1;
      else low = middle;
    }
  }
  return low;
}

/** V8's message may quote the text, which may hold a credential, so only its first words are kept. */
function toFault({ message }: SyntaxError, text: string): SyntaxFault {
  if (message.endsWith('is not valid JSON')) {
    return new SyntaxFault('invalid JSON: unexpected character', offsetOfUnexpectedToken(text), JSON_HINT);
  }
  const [reason = '', position] = message.split(/(?: in JSON)? at position /);
  const offset = Math.min(position ? parseInt(position) : Infinity, text.trimEnd().length);
  return new SyntaxFault(`invalid JSON: ${reason.charAt(0).toLowerCase()}${reason.slice(1)}`, offset, JSON_HINT);
}

/** Parses one document. Throws a SyntaxFault. */
export function* parseJsonDocument(text: string, reading: Reading): Steps<Parsed> {
  const outline = yield* outlineJson(text, 0);
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    throw error instanceof SyntaxError ? toFault(error, text) : error;
  }
  yield;
  // JSON is YAML, whose reader can say which keys are repeated.
  if (countKeys(value) !== outline.keys) return treeToJson(parseYamlTree(text), reading);
  const isList = isJsonObject(value) && Array.isArray(value.items) && value.items.length === outline.items.length;
  return { value, remarks: [], items: isList ? outline.items : undefined };
}
