// Positions and lengths are in code points.
import { codePointCount, goTrim, hasSurrogates } from '@usher/cel';
import { fail } from '../errors.ts';
import { ITEM_WORK, spend, STEP_WORK } from '../meter.ts';
import { join } from '../values/print.ts';
import { ARRAY, BOOLEAN, either, ITEMS, NUMBER, OBJECT, STRING } from '../values/types.ts';
import { entriesOf, type RegoObject } from '../values/value.ts';
import { asInt, asString, asStrings, builtin, type Library, type Signature } from './builtin.ts';
import { sprintf } from './sprintf.ts';

function characters(text: string): string[] {
  spend(text.length * ITEM_WORK);
  return [...text];
}

function split(text: string, separator: string): string[] {
  if (separator === '') return characters(text);
  const parts = text.split(separator);
  spend(parts.length * ITEM_WORK * 2);
  return parts;
}

function replace(text: string, from: string, to: string): string {
  // The text has been paid for, and does not grow.
  if (!text.includes(from)) return text;
  if (to === '') return text.replaceAll(from, '');
  return join(from === '' ? ['', ...characters(text), ''] : split(text, from), to);
}

function trim(text: string, cutset: string, sides: { left?: true; right?: true }): string {
  const [all, cut] = [characters(text), new Set(characters(cutset))];
  const keeps = (character: string): boolean => !cut.has(character);
  const end = sides.right ? all.findLastIndex(keeps) + 1 : all.length;
  const start = sides.left ? all.findIndex(keeps) : 0;
  return start < 0 ? '' : all.slice(start, end).join('');
}

function substring(text: string, start: number, length: number): string {
  if (start < 0) fail('negative offset');
  const end = length < 0 ? undefined : start + length;
  return hasSurrogates(text) ? characters(text).slice(start, end).join('') : text.slice(start, end);
}

/** With overlaps. */
function indexesOf(text: string, part: string, limit = Infinity): number[] {
  if (part === '') fail('empty search character');
  const indexes: number[] = [];
  for (
    let [previous, found] = [0, text.indexOf(part)];
    found >= 0 && indexes.length < limit;
    found = text.indexOf(part, found + 1)
  ) {
    spend(ITEM_WORK + part.length);
    indexes.push((indexes.at(-1) ?? 0) + codePointCount(text.slice(previous, found)));
    previous = found;
  }
  return indexes;
}

/** In one pass. Where several keys match, the first in order wins. */
function replaceEach(replacements: RegoObject, text: string): string {
  const pairs = entriesOf(replacements).map(([from, to]) => [asString(from), asString(to)] as const);
  const workAtEach = pairs.reduce((sum, [from]) => sum + STEP_WORK + from.length, ITEM_WORK);
  const parts: string[] = [];
  for (let [index, afterEmpty] = [0, false]; index <= text.length;) {
    spend(workAtEach);
    const pair = pairs.find(([from]) => text.startsWith(from, index) && !(afterEmpty && from === ''));
    parts.push(pair ? pair[1] : text.charAt(index));
    [index, afterEmpty] = [index + (pair ? pair[0].length : 1), pair?.[0] === ''];
  }
  return join(parts);
}

/** Go maps each code point by itself, and to one: `ß` stays, and a final `Σ` is no special case. */
function recase(change: (text: string) => string): Signature {
  const one = (character: string): string =>
    character === 'İ' && change('I') === 'i'
      ? 'i'
      : change(character).length === character.length
        ? change(character)
        : character;
  return builtin([STRING], STRING, (text) => (/[^ -~]/.test(text) ? characters(text).map(one).join('') : change(text)));
}

function anyMatch(matches: (text: string, part: string) => boolean): Signature {
  return builtin([either(STRING, ITEMS), either(STRING, ITEMS)], BOOLEAN, (texts, parts) => {
    const candidates = asStrings(parts);
    return asStrings(texts).some((text) =>
      candidates.some((part) => (spend(STEP_WORK + (part.length >> 2)), matches(text, part))),
    );
  });
}

export const STRINGS: Library = {
  concat: builtin([STRING, ITEMS], STRING, (separator, parts) => join(asStrings(parts), separator)),
  contains: builtin([STRING, STRING], BOOLEAN, (text, part) => text.includes(part)),
  startswith: builtin([STRING, STRING], BOOLEAN, (text, part) => text.startsWith(part)),
  endswith: builtin([STRING, STRING], BOOLEAN, (text, part) => text.endsWith(part)),
  indexof: builtin([STRING, STRING], NUMBER, (text, part) => indexesOf(text, part, 1)[0] ?? -1),
  indexof_n: builtin([STRING, STRING], ARRAY, (text, part) => indexesOf(text, part)),
  lower: recase((text) => text.toLowerCase()),
  upper: recase((text) => text.toUpperCase()),
  replace: builtin([STRING, STRING, STRING], STRING, replace),
  split: builtin([STRING, STRING], ARRAY, split),
  sprintf: builtin([STRING, ARRAY], STRING, sprintf),
  substring: builtin([STRING, NUMBER, NUMBER], STRING, (text, start, length) =>
    substring(text, asInt(start), asInt(length)),
  ),
  trim: builtin([STRING, STRING], STRING, (text, cutset) => trim(text, cutset, { left: true, right: true })),
  trim_left: builtin([STRING, STRING], STRING, (text, cutset) => trim(text, cutset, { left: true })),
  trim_right: builtin([STRING, STRING], STRING, (text, cutset) => trim(text, cutset, { right: true })),
  trim_prefix: builtin([STRING, STRING], STRING, (text, part) =>
    text.startsWith(part) ? text.slice(part.length) : text,
  ),
  trim_suffix: builtin([STRING, STRING], STRING, (text, part) =>
    text.endsWith(part) ? text.slice(0, text.length - part.length) : text,
  ),
  trim_space: builtin([STRING], STRING, (text) => (spend(text.length * STEP_WORK), goTrim(text))),
  'strings.any_prefix_match': anyMatch((text, part) => text.startsWith(part)),
  'strings.any_suffix_match': anyMatch((text, part) => text.endsWith(part)),
  'strings.count': builtin([STRING, STRING], NUMBER, (text, part) => split(text, part).length + (part === '' ? 1 : -1)),
  'strings.replace_n': builtin([OBJECT, STRING], STRING, replaceEach),
  'strings.reverse': builtin([STRING], STRING, (text) => characters(text).reverse().join('')),
};
