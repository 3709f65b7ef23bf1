import { createRequire } from 'node:module';
import type * as Re2 from 're2js';
import type { Run } from '../runtime/run.ts';
import { CelError } from '../values.ts';
import { Dfa } from './dfa.ts';
import { Nfa } from './nfa.ts';
import { parsePattern, type Pattern } from './parse.ts';

/** A pattern in RE2's syntax. Nothing here backtracks: time is linear in the text. */
export interface Regex {
  test(text: string, run: Run): boolean;
  /** The start and end of the first match at or after `from`. */
  find(text: string, from: number, run: Run): readonly [start: number, end: number, ...unknown[]] | undefined;
}

/** A match, and the text of each of its groups. That of a group that took no part is empty. */
type Capture = readonly [start: number, end: number, group: (index: number) => string];

/** One that also tells what its groups matched. */
export interface CapturingRegex extends Regex {
  readonly groupCount: number;
  groupNumber(name: string): number | undefined;
  find(text: string, from: number, run: Run): Capture | undefined;
}

class CommonRegex implements Regex {
  private nfa: Nfa | undefined;
  private dfa: Dfa | undefined;

  constructor(private readonly pattern: Pattern) {}

  test(text: string, run: Run): boolean {
    return (this.dfa ??= new Dfa((this.nfa ??= new Nfa(this.pattern)))).test(text, run);
  }

  find(text: string, from: number, run: Run): readonly [number, number] | undefined {
    return (this.nfa ??= new Nfa(this.pattern)).find(text, from, run);
  }
}

/** re2js cannot be stopped, so each search is charged beforehand for the text that it may read. */
class FullRegex implements CapturingRegex {
  constructor(private readonly compiled: Re2.RE2JS) {}

  get groupCount(): number {
    return this.compiled.groupCount();
  }

  groupNumber(name: string): number | undefined {
    const groups = this.compiled.namedGroups();
    return Object.hasOwn(groups, name) ? groups[name] : undefined;
  }

  test(text: string, run: Run): boolean {
    run.work(text.length * (4 + this.compiled.programSize()));
    return this.compiled.test(text);
  }

  find(text: string, from: number, run: Run): Capture | undefined {
    // Later searches seldom read to the end, so they pay less.
    run.work((text.length - from) * (from === 0 ? 4 + this.compiled.programSize() : 4));
    const matcher = this.compiled.matcher(text);
    return matcher.find(from) ? [matcher.start(), matcher.end(), (index) => matcher.group(index) ?? ''] : undefined;
  }
}

/** As in Go, an empty match right after another match does not count. A negative limit is none. */
export function matchesOf<Match extends readonly [number, number, ...unknown[]]>(
  regex: { find(text: string, from: number, run: Run): Match | undefined },
  text: string,
  limit: number,
  run: Run,
): Match[] {
  const matches: Match[] = [];
  for (let [position, previousEnd] = [0, -1]; position <= text.length && (limit < 0 || matches.length < limit);) {
    const found = regex.find(text, position, run);
    if (!found) break;
    const [start, end] = found;
    if (end > start || start !== previousEnd) matches.push(found);
    position = end > position ? end : position + ((text.codePointAt(position) ?? 0) > 0xffff ? 2 : 1);
    previousEnd = end;
  }
  return matches;
}

let re2js: typeof Re2 | undefined;

/** Repeats are written out, up to a thousandfold. */
function re2jsWork(source: string): number {
  const growth = [...source.matchAll(/(\d{1,4}),?\}/g)].reduce(
    (product, [, count]) => Math.min(1000, product * (Number(count) || 1)),
    1,
  );
  return source.length * growth * 20;
}

function compileWithRe2js(source: string): CapturingRegex | CelError {
  // Loaded on first use, and by `require` because compiling is synchronous.
  re2js ??= createRequire(import.meta.url)('re2js') as typeof Re2;
  try {
    return new FullRegex(re2js.RE2JS.compile(source));
  } catch (thrown) {
    if (thrown instanceof re2js.RE2JSException) return new CelError(thrown.message);
    throw thrown;
  }
}

/** Policies repeat their patterns, and some take them from a parameter or from the object. */
const cache = new Map<string, { common: Regex | undefined; full?: CapturingRegex | CelError }>();
const MAX_CACHED = 200;
const MAX_CACHED_LENGTH = 2000;

function obtain(source: string, run: Run | undefined, needsGroups = false): Regex | CelError {
  run?.work(10_000 + source.length * 200);
  let entry = cache.get(source);
  if (!entry) {
    const pattern = parsePattern(source);
    entry = { common: pattern && new CommonRegex(pattern) };
    if (cache.size === MAX_CACHED) cache.delete(cache.keys().next().value as string);
    if (source.length <= MAX_CACHED_LENGTH) cache.set(source, entry);
  }
  if (entry.common && !needsGroups) return entry.common;
  run?.work(re2jsWork(source));
  return (entry.full ??= compileWithRe2js(source));
}

const obtainCapturing = (source: string, run: Run): Regex | CelError => obtain(source, run, true);

/** `run` pays for a pattern that only turns up during an evaluation. */
export function compileRegex(source: string, run?: Run): Regex | CelError {
  return run ? run.once(obtain, source) : obtain(source, undefined);
}

export function compileCapturing(source: string, run: Run): CapturingRegex | CelError {
  return run.once(obtainCapturing, source) as CapturingRegex | CelError;
}
