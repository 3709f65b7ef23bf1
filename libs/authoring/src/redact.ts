import { getOwn, isJsonObject, type Json, type JsonObject } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';

const REDACTED = 'redacted';
/** Stands for a value that differs from the old object's, so that a policy still sees which keys changed. */
const CHANGED = 'redacted-changed';
/** Tools keep whole copies of a Secret in annotations, also compressed, and of earlier values that we cannot know. */
const LONGEST_PLAIN_ANNOTATION = 100;
/** Labels select policies, so they are kept where they only share a word, such as a user name, with a value. */
const SHORTEST_VALUE_IN_LABEL = 12;
/** Past this many comparisons of a text with a value, every text is taken to hold one. */
const MAX_COMPARISONS = 100_000;

type Maybe = JsonObject | null | undefined;

const base64 = (text: string): string => Buffer.from(text).toString('base64');

function mapAt(object: Maybe, key: string): JsonObject {
  const value = object?.[key];
  return isJsonObject(value) ? value : {};
}

/** A copy of `object` in which `change` has replaced each value of the map under `key`. */
function changeMap(object: JsonObject, key: string, change: (value: Json, name: string) => Json): JsonObject {
  const map = object[key];
  if (map == null) return object;
  if (!isJsonObject(map)) return { ...object, [key]: REDACTED };
  const entries = Object.entries(map).map(([name, value]) => [name, change(value, name)]);
  return { ...object, [key]: Object.fromEntries(entries) as JsonObject };
}

/** Every value of a Secret, as text and as base64. */
function spellings(secret: Maybe): string[] {
  const encoded = Object.values(mapAt(secret, 'data')).map(String);
  const plain = Object.values(mapAt(secret, 'stringData')).map(String);
  return [...encoded, ...plain, ...plain.map(base64), ...encoded.map((text) => Buffer.from(text, 'base64').toString())]
    .map((text) => text.trim())
    .filter(Boolean);
}

function redactMetadata(metadata: JsonObject, values: readonly string[]): JsonObject {
  const texts = Object.keys(mapAt(metadata, 'annotations')).length + Object.keys(mapAt(metadata, 'labels')).length;
  const repeats = (text: string, shortest: number): boolean =>
    texts * values.length > MAX_COMPARISONS || values.some((value) => value.length >= shortest && text.includes(value));
  const isCopy = (text: string): boolean => text.length > LONGEST_PLAIN_ANNOTATION || /[{\n]/.test(text);

  const annotated = changeMap(metadata, 'annotations', (text) =>
    typeof text !== 'string' || isCopy(text) || repeats(text, 1) ? REDACTED : text,
  );
  return changeMap(annotated, 'labels', (text) => (repeats(String(text), SHORTEST_VALUE_IN_LABEL) ? REDACTED : text));
}

function redactSecret(secret: JsonObject, old: Maybe, values: readonly string[]): JsonObject {
  let redacted = secret;
  for (const field of ['data', 'stringData']) {
    redacted = changeMap(redacted, field, (value, key) => {
      const word = (getOwn(mapAt(old, field), key) ?? value) === value ? REDACTED : CHANGED;
      return field === 'data' ? base64(word) : word;
    });
  }
  return isJsonObject(secret.metadata) ? { ...redacted, metadata: redactMetadata(secret.metadata, values) } : redacted;
}

/** Two states of an object of `request`, without a Secret's values or a token. Other objects come back as they are. */
export function redactPair<T extends Maybe>({ kind, resource }: AdmissionRequest, before: T, after: T): [T, T] {
  if (kind.group === 'authentication.k8s.io') {
    const hide = (value: Json, key: string): Json => (key === 'token' && value ? REDACTED : value);
    const redact = (object: T): T => (object && changeMap(changeMap(object, 'spec', hide), 'status', hide)) as T;
    return [redact(before), redact(after)];
  }
  if (resource.resource !== 'secrets' && kind.kind !== 'Secret') return [before, after];
  const values = [...new Set([...spellings(before), ...spellings(after)])];
  const redact = (object: T, old?: T): T => (object && redactSecret(object, old, values)) as T;
  return [redact(before), redact(after, before)];
}

export function redactRequest(request: AdmissionRequest): AdmissionRequest {
  const [oldObject, object] = redactPair(request, request.oldObject, request.object);
  return { ...request, object, oldObject };
}
