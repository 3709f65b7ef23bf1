import { fail } from '../errors.ts';
import { ENTRY_WORK, spend } from '../meter.ts';
import { ARRAY, BOOLEAN, either, NULL, STRING } from '../values/types.ts';
import { asStrings, builtin, type Library } from './builtin.ts';
import { matches, quoteRegex } from './regexes.ts';

const PART = /\\.|\*\*|\[(?:\\.|[^\]\\])*\]?|./gsu;

const inClass = (text: string): string => text.replace(/[\\\][^-]/g, '\\$&');

/** `[abc]`, `[a-c]`, or either after a `!`. */
function classPattern(part: string): string {
  const [, negation, body = ''] = /^\[(!?)(.+)\]$/su.exec(part) ?? fail('a character class is empty or not closed');
  const [, low, high] = /^(.)-(.)$/su.exec(body) ?? [];
  return `[${negation ? '^' : ''}${low && high ? `${inClass(low)}-${inClass(high)}` : inClass(body.replace(/\\(.)/gsu, '$1'))}]`;
}

/** `*` and `?` stop at a delimiter, and `**` does not. */
function globPattern(glob: string, delimiters: string[]): string {
  if (delimiters.some((delimiter) => [...delimiter].length !== 1)) fail('a delimiter must be one character');
  spend(glob.length * (ENTRY_WORK + delimiters.length));
  const any = String.raw`[\s\S]`;
  const one = delimiters.length > 0 ? `[^${inClass(delimiters.join(''))}]` : any;
  let depth = 0;
  const pattern = glob.replace(PART, (part) => {
    if (part === '**' || part === '*' || part === '?') return part === '?' ? one : `${part === '*' ? one : any}*`;
    if (part === '{') return (depth++, '(?:');
    if (depth > 0 && (part === ',' || part === '}')) return part === ',' ? '|' : (depth--, ')');
    return part.startsWith('[') ? classPattern(part) : quoteRegex(part.replace(/^\\/, ''));
  });
  return `^${pattern}${')'.repeat(depth)}$`;
}

export const GLOBS: Library = {
  'glob.match': builtin([STRING, either(NULL, ARRAY), STRING], BOOLEAN, (glob, delimiters, text) =>
    matches(globPattern(glob, delimiters?.length === 0 ? ['.'] : asStrings(delimiters ?? [])), text),
  ),
  'glob.quote_meta': builtin([STRING], STRING, (text) => text.replace(/[*?\\[\]{}]/g, '\\$&')),
};
