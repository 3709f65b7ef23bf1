import { RE2JS } from 're2js';
import { asInteger, asString, type Builtin } from './operands.ts';

interface Found {
  start: number;
  end: number;
  groups: string[];
}

/** As in Go, an empty match right after another match does not count. */
function findAll(regex: RE2JS, text: string): Found[] {
  const found: Found[] = [];
  for (const matcher = regex.matcher(text); matcher.find();) {
    const [start, end] = [matcher.start(), matcher.end()];
    if (start === end && start === found.at(-1)?.end) continue;
    const groups = Array.from({ length: regex.groupCount() + 1 }, (_, index) => matcher.group(index) ?? '');
    found.push({ start, end, groups });
  }
  return found;
}

function split(pattern: string, text: string): string[] {
  if (text === '') return pattern === '' ? [] : [''];
  const found = findAll(RE2JS.compile(pattern), text);
  const parts = found.flatMap(({ start, end }, index) => (end === 0 ? [] : text.slice(found[index - 1]?.end, start)));
  const last = found.at(-1);
  return last?.start === text.length ? parts : [...parts, text.slice(last?.end)];
}

/** The replacement takes `$1`, `${1}`, `$name` and `$$`. */
function replace(text: string, pattern: string, replacement: string): string {
  const regex = RE2JS.compile(pattern);
  const named = new Map(Object.entries(regex.namedGroups()));
  let result = '';
  let copied = 0;
  for (const { start, end, groups } of findAll(regex, text)) {
    const expand = (_whole: string, braced?: string, bare?: string): string => {
      const name = braced ?? bare;
      return name === undefined ? '$' : (groups[/^\d+$/.test(name) ? Number(name) : (named.get(name) ?? -1)] ?? '');
    };
    result += text.slice(copied, start) + replacement.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, expand);
    copied = end;
  }
  return result + text.slice(copied);
}

/** Text outside the delimiters is literal. They may nest, as in `{[a-z]{2}}`. */
function matchesTemplate(template: string, text: string, open: string, close: string): boolean {
  if (open.length !== 1 || close.length !== 1) throw new Error('a delimiter must be one character');
  let pattern = '';
  let depth = 0;
  for (const character of template) {
    if (character === open) pattern += depth++ === 0 ? '(' : character;
    else if (character === close) pattern += --depth === 0 ? ')' : character;
    else pattern += depth === 0 ? RE2JS.quote(character) : character;
    if (depth < 0) break;
  }
  if (depth !== 0) throw new Error('the delimiters are unbalanced');
  return RE2JS.compile(pattern).matches(text);
}

export const REGEX_BUILTINS: Record<string, Builtin> = {
  'regex.split': (pattern, text) => split(asString(pattern), asString(text)),
  'regex.replace': (text, pattern, replacement) => replace(asString(text), asString(pattern), asString(replacement)),
  'regex.template_match': (template, text, open, close) =>
    matchesTemplate(asString(template), asString(text), asString(open), asString(close)),
  'regex.find_n': (pattern, text, count) =>
    findAll(RE2JS.compile(asString(pattern)), asString(text))
      .slice(0, asInteger(count) < 0n ? undefined : Number(count))
      .map(({ groups }) => groups[0] ?? ''),
};
