import { setOwn, type Json, type JsonObject } from './values.ts';

/** Far above any real object, and low enough that code may recurse over a parsed value. */
export const MAX_JSON_DEPTH = 1000;

const TOKEN = /[{}[\]"]|true|false|null|-?\d[\d.eE+-]*/g;

/** Parses JSON, keeping every digit of an int64. Throws a SyntaxError for bad or too deeply nested text. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  return mayBeRounded(value, 0) ? parseExactly(text) : value;
}

/** Also enforces the depth limit, so it visits everything rather than stopping at the first hit. */
function mayBeRounded(value: Json, depth: number): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return false;
  if (depth >= MAX_JSON_DEPTH) throw new SyntaxError(`JSON is nested more than ${MAX_JSON_DEPTH} levels deep`);
  let found = false;
  if (Array.isArray(value)) {
    for (const item of value) if (mayBeRounded(item, depth + 1)) found = true;
  } else {
    for (const key in value) if (mayBeRounded(value[key] as Json, depth + 1)) found = true;
  }
  return found;
}

/** As in Kubernetes: an integer that fits an int64 is one, and any other number is a double. */
function exactNumber(token: string): number | bigint {
  const rounded = Number(token);
  if (!Number.isFinite(rounded)) throw new SyntaxError('JSON holds a number that is too large for a double');
  if (Number.isSafeInteger(rounded) || !/^-?\d{1,19}$/.test(token)) return rounded;
  const exact = BigInt(token);
  return BigInt.asIntN(64, exact) === exact ? exact : rounded;
}

function endOfString(text: string, start: number): number {
  let index = start + 1;
  while (text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index + 1;
}

/** `JSON.parse` has accepted the text, so commas and colons can be skipped unchecked. */
function parseExactly(text: string): Json {
  const root: Json[] = [];
  const parents: (Json[] | JsonObject)[] = [];
  let parent: Json[] | JsonObject = root;
  let key: string | undefined;

  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    const [token] = match;
    if (token === '}' || token === ']') {
      parent = parents.pop() ?? root;
      continue;
    }
    if (token === '"') TOKEN.lastIndex = endOfString(text, match.index);
    const value = startValue(text.slice(match.index, TOKEN.lastIndex));

    if (Array.isArray(parent)) parent.push(value);
    else if (key === undefined) key = value as string;
    else {
      setOwn(parent, key, value);
      key = undefined;
    }
    if (typeof value === 'object' && value !== null) {
      parents.push(parent);
      parent = value;
    }
  }
  return root[0] as Json;
}

function startValue(token: string): Json {
  if (token === '{') return {};
  if (token === '[') return [];
  return /^[-\d]/.test(token) ? exactNumber(token) : (JSON.parse(token) as Json);
}
