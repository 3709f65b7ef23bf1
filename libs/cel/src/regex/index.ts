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
  find(text: string, from: number, run: Run): readonly [start: number, end: number] | undefined;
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
class FullRegex implements Regex {
  constructor(private readonly compiled: Re2.RE2JS) {}

  test(text: string, run: Run): boolean {
    run.work(text.length * (4 + this.compiled.programSize()));
    return this.compiled.test(text);
  }

  find(text: string, from: number, run: Run): readonly [number, number] | undefined {
    // Later searches seldom read to the end, so they pay less.
    run.work((text.length - from) * (from === 0 ? 4 + this.compiled.programSize() : 4));
    const matcher = this.compiled.matcher(text);
    return matcher.find(from) ? [matcher.start(), matcher.end()] : undefined;
  }
}

let re2js: typeof Re2 | undefined;

function compileWithRe2js(source: string, run?: Run): Regex | CelError {
  // Repeats are written out, up to a thousandfold.
  const growth = [...source.matchAll(/(\d{1,4}),?\}/g)].reduce(
    (product, [, count]) => Math.min(1000, product * (Number(count) || 1)),
    1,
  );
  run?.work(source.length * growth * 20);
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
const cache = new Map<string, Regex | CelError>();
const MAX_CACHED = 200;
const MAX_CACHED_LENGTH = 2000;

/** `run` pays for a pattern that only turns up during an evaluation. */
export function compileRegex(source: string, run?: Run): Regex | CelError {
  let regex = cache.get(source);
  if (regex) return regex;
  run?.work(10_000 + source.length * 200);
  const pattern = parsePattern(source);
  regex = pattern ? new CommonRegex(pattern) : compileWithRe2js(source, run);
  if (cache.size === MAX_CACHED) cache.delete(cache.keys().next().value as string);
  if (source.length <= MAX_CACHED_LENGTH) cache.set(source, regex);
  return regex;
}
