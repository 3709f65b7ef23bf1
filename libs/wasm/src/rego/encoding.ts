import { setOwn, type Json } from '@usher/json';
import { readDocuments } from '@usher/manifests';
import { dump } from 'js-yaml';
import { createHash, createHmac } from 'node:crypto';
import { accepts, asObject, asString, asStrings, type Builtin } from './operands.ts';

/** Go's `url.QueryEscape`. */
function escapeQuery(text: string): string {
  return encodeURIComponent(text)
    .replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+');
}

function unescapeQuery(text: string): string {
  return decodeURIComponent(text.replaceAll('+', ' '));
}

function decodeQuery(query: string): Json {
  const values: Record<string, string[]> = {};
  const parameters = new URLSearchParams(`&${query}`);
  for (const key of new Set(parameters.keys())) setOwn(values, key, parameters.getAll(key));
  return values;
}

function decodeHex(text: string): string {
  const bytes = Buffer.from(text, 'hex');
  if (bytes.length * 2 !== text.length) throw new Error('the text is not hexadecimal');
  return bytes.toString();
}

/** OPA and Kubernetes read YAML with the same library. */
function parseYaml(text: string): Json {
  const { documents, problems } = readDocuments(text, 'yaml.unmarshal');
  if (problems[0]) throw new Error(`the YAML is invalid at line ${problems[0].line}`);
  return documents[0]?.value ?? null;
}

function hash(algorithm: string): Builtin {
  return (text) => createHash(algorithm).update(asString(text)).digest('hex');
}

function hmac(algorithm: string): Builtin {
  return (text, key) => createHmac(algorithm, asString(key)).update(asString(text)).digest('hex');
}

export const ENCODING_BUILTINS: Record<string, Builtin> = {
  'base64url.encode_no_pad': (text) => Buffer.from(asString(text)).toString('base64url'),
  'hex.encode': (text) => Buffer.from(asString(text)).toString('hex'),
  'hex.decode': (text) => decodeHex(asString(text)),
  'json.is_valid': accepts(JSON.parse),
  'urlquery.encode': (text) => escapeQuery(asString(text)),
  'urlquery.decode': (text) => unescapeQuery(asString(text)),
  'urlquery.decode_object': (text) => decodeQuery(asString(text)),
  'urlquery.encode_object': (object) =>
    Object.entries(asObject(object))
      .sort(([left], [right]) => (left < right ? -1 : 1))
      .flatMap(([key, values]) => asStrings(values).map((value) => `${escapeQuery(key)}=${escapeQuery(value)}`))
      .join('&'),
  'yaml.marshal': (value) => dump(value, { sortKeys: true, noArrayIndent: true, quotingType: '"' }),
  'yaml.unmarshal': (text) => parseYaml(asString(text)),
  'yaml.is_valid': accepts(parseYaml),
  'crypto.md5': hash('md5'),
  'crypto.sha1': hash('sha1'),
  'crypto.sha256': hash('sha256'),
  'crypto.hmac.md5': hmac('md5'),
  'crypto.hmac.sha1': hmac('sha1'),
  'crypto.hmac.sha256': hmac('sha256'),
  'crypto.hmac.sha512': hmac('sha512'),
};
