// cel-go's base64, and Kyverno's json, yaml, hash and gzip.
import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { messageOf } from '@usher/basics';
import { Bytes, CelError, double, func, toJson, types } from '@usher/cel';
import type { Library, Overload, Result, Run, Value } from '@usher/cel';
import { canonicalJson, stringifyJson } from '@usher/json';
import { readDocuments } from '@usher/manifests';

const { bytes, dyn, string } = types;

/** No object that the API server stores is larger. */
const MAX_DECOMPRESSED_BYTES = 8 * 2 ** 20;

/** Go reads every JSON number as a double, and so does Kyverno. Throws what `JSON.parse` throws. */
export function parseAsGo(text: string): Value {
  return JSON.parse(text, (_, value: Value) => (typeof value === 'number' ? double(value) : value)) as Value;
}

function unmarshal(text: string): Result {
  try {
    return parseAsGo(text);
  } catch {
    // The parser's message would quote the text, which may be a Secret's.
    return new CelError('invalid JSON');
  }
}

function marshal(value: Value, run: Run): Result {
  const json = toJson(value);
  if (json instanceof CelError) return json;
  const text = canonicalJson(json);
  run.work(text.length * 16);
  return text.replace(/[<>&\u2028\u2029]/g, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function parseYaml(text: string, run: Run): Result {
  const { documents, problems } = readDocuments(text, '');
  if (problems[0]) return new CelError(`error converting YAML to JSON: yaml: line ${problems[0].line}: invalid YAML`);
  // Aliases can make it far larger than the text.
  const json = stringifyJson(documents[0]?.value ?? null);
  run.work(json.length * 16);
  return parseAsGo(json);
}

/** With or without padding. Line breaks do not count. */
function decodeBase64(text: string): Result {
  const [, digits = '', padding = '', rest] = /^([A-Za-z0-9+/]*)(={0,2})(.?)/s.exec(text.replace(/[\r\n]/g, '')) ?? [];
  const isWhole = padding ? (digits.length + padding.length) % 4 === 0 : digits.length % 4 !== 1;
  if (isWhole && !rest) return new Bytes(Buffer.from(digits, 'base64'));
  return new CelError(`illegal base64 data at input byte ${digits.length - (padding || rest ? 0 : 1)}`);
}

function decompress({ value }: Bytes, run: Run): Result {
  let text: Buffer;
  try {
    text = gunzipSync(value, { maxOutputLength: MAX_DECOMPRESSED_BYTES });
  } catch (thrown) {
    if (thrown instanceof RangeError) run.work(MAX_DECOMPRESSED_BYTES * 2);
    return new CelError(`gzip: ${messageOf(thrown)}`);
  }
  run.work(text.length * 2);
  return text.toString();
}

/** A function of one string or of bytes, which does `work` for each of their bytes, and some to get going. */
function reading<T extends string | Bytes>(
  name: string,
  [parameter, result]: [typeof string, typeof string],
  work: number,
  read: (input: T, run: Run) => Result,
): Overload {
  return func(name, [parameter], result, (input: T, run: Run) => {
    run.work((100 + (typeof input === 'string' ? input : input.value).length) * work);
    return read(input, run);
  });
}

export const encodingLibrary: Library = {
  functions: [
    reading('base64.decode', [string, bytes], 2, decodeBase64),
    reading('base64.encode', [bytes, string], 2, ({ value }: Bytes) => value.toString('base64')),
    reading('json.unmarshal', [string, dyn], 16, unmarshal),
    func('json.marshal', [dyn], string, marshal),
    reading('yaml.parse', [string, dyn], 48, parseYaml),
    reading('gzip.compress', [string, bytes], 16, (text: string) => new Bytes(gzipSync(text))),
    reading('gzip.decompress', [bytes, string], 16, decompress),
    ...['md5', 'sha1', 'sha256'].flatMap((algorithm) =>
      [algorithm, `hash.${algorithm}`].map((name) =>
        reading(name, [string, string], 2, (text: string) => createHash(algorithm).update(text).digest('hex')),
      ),
    ),
  ],
};
