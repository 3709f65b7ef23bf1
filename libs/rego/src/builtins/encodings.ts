import { addToGroup } from '@usher/basics';
import { readDocuments } from '@usher/manifests';
import { dump } from 'js-yaml';
import { createHash, createHmac } from 'node:crypto';
import { fail } from '../errors.ts';
import { ENTRY_WORK, ITEM_WORK, spend } from '../meter.ts';
import { parseValue } from '../syntax/value.ts';
import { isNumber, numberText } from '../values/numbers.ts';
import { join, keyText, toJson } from '../values/print.ts';
import { ANY, BOOLEAN, ITEMS, OBJECT, STRING, typeOf } from '../values/types.ts';
import { compare, entriesOf, isObject, objectOf, type RegoObject, type Value } from '../values/value.ts';
import { accepts, asString, asStrings, builtin, itemsOf, type Library, type Signature } from './builtin.ts';

/** YAML is read and written some hundred times slower than it is copied. */
const YAML_WORK = 100;

const converts = (convert: (text: string) => string): Signature =>
  builtin([STRING], STRING, (text) => (spend(text.length * ITEM_WORK), convert(text)));
const encodes = (encoding: BufferEncoding): Signature => converts((text) => Buffer.from(text).toString(encoding));

/** Turns a library's complaint about its input into the built-in's. */
function attempt<T>(convert: () => T, message: string): T {
  try {
    return convert();
  } catch {
    return fail(message);
  }
}

function decodeBase64(text: string, foreign = /[^A-Za-z\d+/]/): string {
  const padded = text.replace(/[\r\n]/g, '');
  if (padded.length % 4 !== 0 || foreign.test(padded.replace(/==?$/, ''))) fail('illegal base64 data');
  return Buffer.from(padded, 'base64').toString();
}

function decodeHex(text: string): string {
  const bytes = Buffer.from(text, 'hex');
  return bytes.length * 2 === text.length ? bytes.toString() : fail('the text is not hexadecimal');
}

/** Go's `url.QueryEscape`. */
function escapeQuery(text: string): string {
  spend(text.length * ITEM_WORK);
  return attempt(() => encodeURIComponent(text), 'the text is not Unicode')
    .replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+');
}

function unescapeQuery(text: string): string {
  return attempt(() => decodeURIComponent(text.replaceAll('+', ' ')), 'invalid URL escape');
}

function decodeQuery(query: string): RegoObject {
  spend(query.length * ENTRY_WORK);
  if (/;|%(?![\da-f]{2})/i.test(query)) fail('the query is not valid');
  const values = new Map<string, string[]>();
  for (const [key, value] of new URLSearchParams(`&${query}`)) addToGroup(values, key, value);
  return objectOf(values);
}

function encodeQuery(object: RegoObject): string {
  const pairs = entriesOf(object).flatMap(([key, values]) =>
    (typeOf(values) & ITEMS ? asStrings(values as Value[]) : [asString(values)]).map(
      (value) => `${escapeQuery(asString(key))}=${escapeQuery(value)}`,
    ),
  );
  return join(pairs, '&');
}

/** As Go writes it: keys in order, and nothing that HTML minds. */
function marshal(value: Value): string {
  spend(typeof value === 'string' ? ITEM_WORK + value.length * 6 : ITEM_WORK);
  if (isNumber(value)) return numberText(value);
  if (typeof value !== 'object' || value === null) {
    return JSON.stringify(value).replace(
      /[<>&\u2028\u2029]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  }
  if (!isObject(value)) return `[${join(itemsOf(value).map(marshal), ',')}]`;
  const entries = entriesOf(value)
    .map(([key, item]) => [keyText(key), item] as const)
    .sort(([a], [b]) => compare(a, b));
  return `{${join(
    entries.map(([key, item]) => `${marshal(key)}:${marshal(item)}`),
    ',',
  )}}`;
}

function checkJson(text: string): string {
  spend(text.length * ITEM_WORK);
  attempt(() => JSON.parse(text) as unknown, 'the JSON is invalid');
  return text;
}

/** OPA and Kubernetes read YAML with the same library. */
function parseYaml(text: string): Value {
  spend(text.length * YAML_WORK);
  const { documents, problems } = readDocuments(text, 'yaml.unmarshal');
  return problems[0] ? fail(`the YAML is invalid at line ${problems[0].line}`) : (documents[0]?.value ?? null);
}

function marshalYaml(value: Value): string {
  spend(marshal(value).length * YAML_WORK);
  const json = toJson(value);
  return attempt(
    () => dump(json, { sortKeys: true, noArrayIndent: true, quotingType: '"' }),
    'the value cannot be written as YAML',
  );
}

const hash = (algorithm: string): Signature =>
  converts((text) => (spend(500), createHash(algorithm).update(text).digest('hex')));
const hmac = (algorithm: string): Signature =>
  builtin(
    [STRING, STRING],
    STRING,
    (text, key) => (spend(1000), createHmac(algorithm, key).update(text).digest('hex')),
  );

export const ENCODINGS: Library = {
  'base64.encode': encodes('base64'),
  'base64.decode': converts(decodeBase64),
  'base64.is_valid': accepts(decodeBase64),
  'base64url.encode': converts((text) =>
    Buffer.from(text).toString('base64').replaceAll('+', '-').replaceAll('/', '_'),
  ),
  'base64url.encode_no_pad': encodes('base64url'),
  'base64url.decode': converts((text) =>
    decodeBase64(text.endsWith('=') ? text : text.padEnd(Math.ceil(text.length / 4) * 4, '='), /[^\w-]/),
  ),
  'hex.encode': encodes('hex'),
  'hex.decode': converts(decodeHex),
  'urlquery.encode': converts(escapeQuery),
  'urlquery.decode': converts(unescapeQuery),
  'urlquery.encode_object': builtin([OBJECT], STRING, encodeQuery),
  'urlquery.decode_object': builtin([STRING], OBJECT, decodeQuery),
  'json.marshal': builtin([ANY], STRING, marshal),
  'json.unmarshal': builtin([STRING], ANY, (text) => parseValue(checkJson(text))),
  'json.is_valid': accepts(checkJson),
  'yaml.marshal': builtin([ANY], STRING, marshalYaml),
  'yaml.unmarshal': builtin([STRING], ANY, parseYaml),
  'yaml.is_valid': accepts(parseYaml),
  'crypto.md5': hash('md5'),
  'crypto.sha1': hash('sha1'),
  'crypto.sha256': hash('sha256'),
  'crypto.hmac.md5': hmac('md5'),
  'crypto.hmac.sha1': hmac('sha1'),
  'crypto.hmac.sha256': hmac('sha256'),
  'crypto.hmac.sha512': hmac('sha512'),
  'crypto.hmac.equal': builtin([STRING, STRING], BOOLEAN, (left, right) => left === right),
};
