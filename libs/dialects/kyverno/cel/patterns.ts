// cel-go's regex extension, and Kyverno's `random`, which writes a text that a pattern matches.
import { randomInt } from 'node:crypto';
import { CelError, compileCapturing, func, matchesOf, Optional, parsePattern, regexCost, types } from '@usher/cel';
import type { Int, Library, Pattern, Result, Run } from '@usher/cel';

const { int, list, optional, string } = types;

/** What the one group, or else the whole pattern, matched. A group that matched nothing is left out. */
function extract(text: string, pattern: string, limit: number, run: Run): string[] | CelError {
  const regex = compileCapturing(pattern, run);
  if (regex instanceof CelError) return regex;
  const { groupCount } = regex;
  if (groupCount > 1)
    return new CelError(`regular expression has more than one capturing group: ${JSON.stringify(pattern)}`);
  const found = matchesOf(regex, text, limit, run).map(([, , group]) => group(groupCount));
  return groupCount === 0 ? found : found.filter((part) => part !== '');
}

function replacementProblem(replacement: string, groupCount: number): string | undefined {
  const invalid = `invalid replacement string: '${replacement}' \\`;
  for (const [, next] of replacement.matchAll(/\\(.?)/gs)) {
    if (!next) return `${invalid} not allowed at end`;
    if (!/[\d\\]/.test(next)) return `${invalid} must be followed by a digit or \\`;
    if (Number(next) > groupCount)
      return `replacement string references group ${next} but regex has only ${groupCount} group(s)`;
  }
  return undefined;
}

function replace(text: string, pattern: string, replacement: string, limit: Int, run: Run): Result {
  if (limit === 0) return text;
  const regex = compileCapturing(pattern, run);
  if (regex instanceof CelError) return regex;
  const matches = matchesOf(regex, text, Number(limit), run);
  const problem = matches.length > 0 && replacementProblem(replacement, regex.groupCount);
  if (problem) return new CelError(problem);
  let [result, position] = ['', 0];
  for (const [start, end, group] of matches) {
    run.work(replacement.length * (2 + end - start));
    result += text.slice(position, start);
    result += replacement.replace(/\\(.)/g, (_, next: string) => (next === '\\' ? next : group(Number(next))));
    position = end;
  }
  return result + text.slice(position);
}

/** The most that Kyverno's generator makes of `*` and `+`. */
const UNBOUNDED_REPEATS = 4096;

function sample(pattern: Pattern, run: Run): string {
  run.work(50);
  switch (pattern.kind) {
    case 'sequence':
      return pattern.parts.map((part) => sample(part, run)).join('');
    case 'choice':
      return sample(pattern.parts[randomInt(pattern.parts.length)] as Pattern, run);
    case 'repeat': {
      const length = randomInt(pattern.min, Math.min(pattern.max, UNBOUNDED_REPEATS) + 1);
      return Array.from({ length }, () => sample(pattern.body, run)).join('');
    }
    case 'class': {
      let index = randomInt(pattern.ranges.reduce((size, [low, high]) => size + high - low + 1, 0) || 1);
      for (const [low, high] of pattern.ranges) {
        if (low + index <= high) return String.fromCodePoint(low + index).replace(/\p{Cs}/u, '\ufffd');
        index -= high - low + 1;
      }
      return '';
    }
    default:
      return '';
  }
}

function random(source: string, run: Run): Result {
  run.work(source.length * 200);
  const pattern = parsePattern(source);
  if (pattern) return sample(pattern, run);
  return new CelError(`random() takes only literals, classes, groups, | and repeats, not ${JSON.stringify(source)}`);
}

const searches = { cost: (text: string, pattern: string): number => 1 + regexCost(text.length, pattern.length) };

export const patternLibrary: Library = {
  functions: [
    func(
      'regex.extract',
      [string, string],
      optional(string),
      (text: string, pattern: string, run: Run) => {
        const found = extract(text, pattern, 1, run);
        return found instanceof CelError ? found : new Optional(found[0]);
      },
      searches,
    ),
    func(
      'regex.extractAll',
      [string, string],
      list(string),
      (text: string, pattern: string, run: Run) => extract(text, pattern, -1, run),
      searches,
    ),
    func(
      'regex.replace',
      [string, string, string],
      string,
      (text: string, pattern: string, replacement: string, run: Run) => replace(text, pattern, replacement, -1, run),
      searches,
    ),
    func('regex.replace', [string, string, string, int], string, replace, searches),
    ...['random', 'random.random'].flatMap((name) => [
      func(name, [string], string, random, { varies: true }),
      func(name, [], string, (run: Run) => random('[0-9a-z]{8}', run), { varies: true }),
    ]),
  ],
};
