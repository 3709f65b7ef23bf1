// RE2's syntax, on CEL's matchers, whose time is linear in the text.
import { CelError, compileCapturing, compileRegex, matchesOf, type CapturingRegex } from '@usher/cel';
import { fail } from '../errors.ts';
import { ENTRY_WORK, regexRun, spend } from '../meter.ts';
import { join } from '../values/print.ts';
import { ARRAY, BOOLEAN, NUMBER, STRING } from '../values/types.ts';
import { accepts, asInt, builtin, deprecated, type Library } from './builtin.ts';

function valid<T>(regex: T | CelError): T {
  return regex instanceof CelError ? fail(regex.message) : regex;
}

const plain = (pattern: string): Exclude<ReturnType<typeof compileRegex>, CelError> =>
  valid(compileRegex(pattern, regexRun()));
const capturing = (pattern: string): CapturingRegex => valid(compileCapturing(pattern, regexRun()));

export function matches(pattern: string, text: string): boolean {
  return plain(pattern).test(text, regexRun());
}

export function quoteRegex(text: string): string {
  return text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&');
}

function split(pattern: string, text: string): string[] {
  const found = matchesOf(plain(pattern), text, -1, regexRun());
  if (text === '') return pattern === '' ? [] : [''];
  const parts = found.flatMap(([start, end], index) => (end === 0 ? [] : text.slice(found[index - 1]?.[1], start)));
  const last = found.at(-1);
  return last?.[0] === text.length ? parts : [...parts, text.slice(last?.[1])];
}

/** The replacement takes `$1`, `${1}`, `$name` and `$$`. */
function replace(text: string, pattern: string, replacement: string): string {
  const regex = replacement.includes('$') ? capturing(pattern) : undefined;
  const parts: string[] = [];
  let copied = 0;
  for (const [start, end, group] of matchesOf(regex ?? plain(pattern), text, -1, regexRun())) {
    const expand = (_whole: string, braced?: string, bare?: string): string => {
      const name = braced ?? bare;
      if (name === undefined || !regex) return '$';
      const number = /^\d+$/.test(name) ? Number(name) : (regex.groupNumber(name) ?? Infinity);
      spend(end - start);
      return number <= regex.groupCount ? (group as (index: number) => string)(number) : '';
    };
    spend(ENTRY_WORK + replacement.length);
    parts.push(text.slice(copied, start), replacement.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, expand));
    copied = end;
  }
  return join([...parts, text.slice(copied)]);
}

/** Text outside the delimiters is literal. They may nest, as in `{[a-z]{2}}`. */
function matchesTemplate(template: string, text: string, open: string, close: string): boolean {
  if (open.length !== 1 || close.length !== 1) fail('a delimiter must be one character');
  spend(template.length * ENTRY_WORK);
  let pattern = '';
  let depth = 0;
  for (const character of template) {
    if (character === open) pattern += depth++ === 0 ? '(' : character;
    else if (character === close) pattern += --depth === 0 ? ')' : character;
    else pattern += depth === 0 ? quoteRegex(character) : character;
    if (depth < 0) break;
  }
  return depth === 0 ? matches(`^${pattern}$`, text) : fail('the delimiters are unbalanced');
}

const match = builtin([STRING, STRING], BOOLEAN, matches);

export const REGEXES: Library = {
  'regex.match': match,
  re_match: deprecated(match),
  'regex.is_valid': accepts(plain),
  'regex.split': builtin([STRING, STRING], ARRAY, split),
  'regex.replace': builtin([STRING, STRING, STRING], STRING, replace),
  'regex.template_match': builtin([STRING, STRING, STRING, STRING], BOOLEAN, matchesTemplate),
  'regex.find_n': builtin([STRING, STRING, NUMBER], ARRAY, (pattern, text, count) =>
    matchesOf(plain(pattern), text, asInt(count), regexRun()).map(([start, end]) => text.slice(start, end)),
  ),
  'regex.find_all_string_submatch_n': builtin([STRING, STRING, NUMBER], ARRAY, (pattern, text, count) => {
    const regex = capturing(pattern);
    const found = matchesOf(regex, text, asInt(count), regexRun());
    spend(found.length * (regex.groupCount + 1) * ENTRY_WORK);
    return found.map(([, , group]) => Array.from({ length: regex.groupCount + 1 }, (_, index) => group(index)));
  }),
};
