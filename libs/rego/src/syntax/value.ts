import { MAX_JSON_DEPTH } from '@usher/json';
import { fail } from '../errors.ts';
import { ITEM_WORK, spend } from '../meter.ts';
import { inPairs } from '../plan/steps.ts';
import { parseNumber } from '../values/numbers.ts';
import { objectOf, RegoSet, type Value } from '../values/value.ts';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|set\(\)|[\w.+-]+|[[\]{}:]/g;

/** Reads well-formed JSON that may also hold sets and keys of any type. Numbers keep every digit. */
export function parseValue(text: string): Value {
  const tokens = text.match(TOKEN) ?? [];
  spend(text.length + tokens.length * ITEM_WORK);
  let next = 0;
  const read = (depth: number): Value => {
    const token = tokens[next++] ?? fail('a value is cut short');
    if (token === 'set()') return new RegoSet();
    if (/^[-\d]/.test(token)) return parseNumber(token) ?? fail('a number is out of range');
    if (token !== '[' && token !== '{') return JSON.parse(token) as Value;
    if (depth >= MAX_JSON_DEPTH) fail('a value is nested too deeply');
    const items: Value[] = [];
    let keyed = tokens[next] === '}';
    while (tokens[next] !== (token === '[' ? ']' : '}')) {
      items.push(read(depth + 1));
      if (tokens[next] === ':') [keyed, next] = [true, next + 1];
    }
    next++;
    return token === '[' ? items : keyed ? objectOf(inPairs(items)) : new RegoSet(items);
  };
  return read(0);
}
