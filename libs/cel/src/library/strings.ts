import { keyText } from '../runtime/access.ts';
import { celQuote, codePointCount, goTrim, hasSurrogates } from '../runtime/go-text.ts';
import { ITEM_WORK, scanCost, type Run } from '../runtime/run.ts';
import { types } from '../types.ts';
import { CelError, NO_SUCH_OVERLOAD, type Int, type List, type Result } from '../values.ts';
import { func, method, type Options, type Overload } from './overload.ts';
import { formatString } from './string-format.ts';

const { bool, int, string, dyn, list } = types;

export const scansOnce: Options = { cost: (text: string) => scanCost(text.length) };
export const scansTwice: Options = { cost: (text: string) => scanCost(text.length * 2) };
const affix: Options = { ...scansOnce, mismatch: () => NO_SUCH_OVERLOAD };
const searches: Options = { cost: (text: string) => Math.floor(text.length * 0.1) };

const outOfRange = (index: Int): CelError => new CelError(`index out of range: ${index}`);

/** CEL counts code points. This is where one starts in UTF-16 units, or undefined beyond the end. */
function unitOffset(text: string, index: Int, run: Run): number | undefined {
  if (index < 0 || index > text.length) return undefined;
  run.work(text.length >> 5);
  if (!hasSurrogates(text)) return Number(index);
  run.work(Number(index));
  let offset = 0;
  for (let count = 0; count < index; count++) offset += (text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  return offset <= text.length ? offset : undefined;
}

function charAt(text: string, index: Int, run: Run): Result {
  const offset = unitOffset(text, index, run);
  if (offset === undefined) return outOfRange(index);
  return offset === text.length ? '' : String.fromCodePoint(text.codePointAt(offset) as number);
}

function substring(text: string, start: Int, end: Int | undefined, run: Run): Result {
  if (end !== undefined && start > end) return new CelError(`invalid substring range. start: ${start}, end: ${end}`);
  const from = unitOffset(text, start, run);
  if (from === undefined) return outOfRange(start);
  const to = end === undefined ? text.length : unitOffset(text, end, run);
  return to === undefined ? outOfRange(end as Int) : text.slice(from, to);
}

function search(text: string, part: string, from: Int, direction: 'indexOf' | 'lastIndexOf', run: Run): Result {
  if (part === '') return from;
  if (from < 0) return outOfRange(from);
  const offset = unitOffset(text, from, run) ?? text.length;
  // V8 searches backwards naively.
  if (direction === 'lastIndexOf') run.work(offset * (part.length >> 4));
  const found = offset < text.length ? text[direction](part, offset) : -1;
  return found < 0 ? -1 : codePointCount(text.slice(0, found));
}

function lastIndexOf(text: string, part: string, run: Run): Result {
  const size = codePointCount(text);
  if (part === '') return size;
  return text.length < part.length ? -1 : search(text, part, size - 1, 'lastIndexOf', run);
}

/** Go's `strings.SplitN`: the last part holds the rest, and a negative limit is none. */
function split(text: string, separator: string, limit: Int, run: Run): string[] {
  if (limit === 0) return [];
  const parts = separator === '' ? [...text] : text.split(separator);
  run.work(parts.length * ITEM_WORK);
  if (limit > 0 && parts.length > limit) parts.push(parts.splice(Number(limit) - 1).join(separator));
  return parts;
}

function replace(text: string, old: string, replacement: string, limit: Int, run: Run): string {
  // An empty string occurs before and after every character.
  const parts = old === '' ? ['', ...text, ''] : text.split(old);
  if (limit >= 0 && parts.length - 1 > limit) parts.push(parts.splice(Number(limit)).join(old));
  run.work(parts.length * (ITEM_WORK + replacement.length));
  return parts.join(replacement);
}

function join(items: List, separator: string, run: Run): Result {
  let length = Math.max(0, items.length - 1) * separator.length;
  run.work(items.length * 2);
  for (const item of items) {
    if (typeof item !== 'string') return new CelError(`join: invalid input: ${keyText(item)}`);
    length += item.length;
  }
  run.charge(scanCost(length * 2));
  return (items as readonly string[]).join(separator);
}

const chargesItself: Options = { cost: () => 0 };

export const stringLibrary: readonly Overload[] = [
  method('contains', [string, string], bool, (text: string, part: string) => text.includes(part), {
    cost: (text: string, part: string) => scanCost(text.length) * scanCost(part.length),
    mismatch: () => NO_SUCH_OVERLOAD,
  }),
  method('startsWith', [string, string], bool, (text: string, part: string) => text.startsWith(part), affix),
  method('endsWith', [string, string], bool, (text: string, part: string) => text.endsWith(part), affix),

  method('charAt', [string, int], string, charAt),
  method(
    'indexOf',
    [string, string],
    int,
    (text: string, part: string, run: Run) => search(text, part, 0, 'indexOf', run),
    searches,
  ),
  method(
    'indexOf',
    [string, string, int],
    int,
    (text: string, part: string, from: Int, run: Run) => search(text, part, from, 'indexOf', run),
    searches,
  ),
  method('lastIndexOf', [string, string], int, lastIndexOf, searches),
  method(
    'lastIndexOf',
    [string, string, int],
    int,
    (text: string, part: string, from: Int, run: Run) => search(text, part, from, 'lastIndexOf', run),
    searches,
  ),
  method(
    'lowerAscii',
    [string],
    string,
    (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
    scansOnce,
  ),
  method(
    'upperAscii',
    [string],
    string,
    (text: string) => text.replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
    scansOnce,
  ),
  method(
    'replace',
    [string, string, string],
    string,
    (text: string, old: string, replacement: string, run: Run) => replace(text, old, replacement, -1, run),
    scansTwice,
  ),
  method('replace', [string, string, string, int], string, replace, scansTwice),
  method(
    'split',
    [string, string],
    list(string),
    (text: string, separator: string, run: Run) => split(text, separator, -1, run),
    scansTwice,
  ),
  method('split', [string, string, int], list(string), split, scansTwice),
  method(
    'substring',
    [string, int],
    string,
    (text: string, start: Int, run: Run) => substring(text, start, undefined, run),
    scansOnce,
  ),
  method('substring', [string, int, int], string, substring, scansOnce),
  method('trim', [string], string, goTrim, scansOnce),
  method('join', [list(string)], string, (items: List, run: Run) => join(items, '', run), chargesItself),
  method('join', [list(string), string], string, join, chargesItself),
  method('format', [string, list(dyn)], string, formatString, scansOnce),
  func('strings.quote', [string], string, celQuote, scansOnce),
];

export const jsonPatchLibrary: readonly Overload[] = [
  func(
    'jsonpatch.escapeKey',
    [string],
    string,
    (key: string) => key.replaceAll('~', '~0').replaceAll('/', '~1'),
    scansOnce,
  ),
];
