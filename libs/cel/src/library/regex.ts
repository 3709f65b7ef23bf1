import { compileRegex, matchesOf, type Regex } from '../regex/index.ts';
import { mismatch } from '../runtime/arithmetic.ts';
import { scanCost, type Run } from '../runtime/run.ts';
import { types } from '../types.ts';
import { CelError, isInt, NO_SUCH_OVERLOAD, type Int, type Result, type Value } from '../values.ts';
import { func, method, type Implementation, type Options, type Overload } from './overload.ts';

const { bool, int, string, list } = types;

export function regexCost(textLength: number, patternLength: number): number {
  return scanCost(1 + textLength) * Math.ceil(patternLength / 4);
}

const cost = (text: string, pattern: string): number => regexCost(text.length, pattern.length);

function findFirst(regex: Regex, text: string, run: Run): string {
  const found = regex.find(text, 0, run);
  return found ? text.slice(found[0], found[1]) : '';
}

type Search = (regex: Regex, text: string, run: Run, limit: Int) => Result;

/** The implementation for a pattern known only at run time, and the options that precompile a constant one. */
function searching(
  search: Search,
  errorPrefix: string,
  options: Options = {},
  price = cost,
): [Implementation, Options] {
  // The run comes third, or fourth after a limit.
  const implementation = (text: string, pattern: string, third: Int | Run, fourth?: Run): Result => {
    const run = fourth ?? (third as Run);
    const regex = compileRegex(pattern, run);
    return regex instanceof CelError
      ? new CelError(errorPrefix + regex.message)
      : search(regex, text, run, fourth ? (third as Int) : -1);
  };
  const specialize = ([, pattern]: readonly (Value | undefined)[]): Implementation | CelError | undefined => {
    if (typeof pattern !== 'string') return undefined;
    const regex = compileRegex(pattern);
    if (regex instanceof CelError) return regex;
    return (text: Value, _: string, third: Value | Run, fourth?: Run): Result => {
      const [run, limit] = fourth ? [fourth, third] : [third as Run, -1];
      if (typeof text !== 'string' || !isInt(limit)) return NO_SUCH_OVERLOAD;
      run.charge(price(text, pattern));
      return search(regex, text, run, limit);
    };
  };
  return [implementation, { ...options, cost: price, specialize }];
}

const test: Search = (regex, text, run) => regex.test(text, run);
const every: Search = (regex, text, run, limit) =>
  matchesOf(regex, text, Number(limit), run).map(([start, end]) => text.slice(start, end));
const unmatchable: Options = { mismatch: (text) => mismatch('matches', text, false) };
const ILLEGAL = 'Illegal regex: ';

export const regexLibrary: readonly Overload[] = [
  // cel-go prices only the method by size.
  func('matches', [string, string], bool, ...searching(test, '', unmatchable, () => 1)),
  method('matches', [string, string], bool, ...searching(test, '', unmatchable)),
  method('find', [string, string], string, ...searching(findFirst, ILLEGAL)),
  method('findAll', [string, string], list(string), ...searching(every, ILLEGAL)),
  method('findAll', [string, string, int], list(string), ...searching(every, ILLEGAL)),
];
