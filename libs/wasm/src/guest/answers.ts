// A guest's answers are checked here, on its own thread and within its deadline.
import { isUtf8 } from 'node:buffer';
import { messageOf } from '@usher/basics';
import type { WasmVerdict } from '@usher/dialects/kubewarden';
import { getOwn, isJsonObject, parseJson, type Json, type JsonObject } from '@usher/json';

type Guard<T extends Json> = readonly [description: string, test: (value: Json) => value is T];

const isString = (value: Json): value is string => typeof value === 'string';

const BOOLEAN: Guard<boolean> = ['true or false', (value) => typeof value === 'boolean'];
const STRING: Guard<string> = ['a string', isString];
const OBJECT: Guard<JsonObject> = ['an object', isJsonObject];
const CODE: Guard<number> = [
  'an integer from 0 to 65535',
  (value): value is number => typeof value === 'number' && value === (value & 0xffff),
];
const STRINGS: Guard<string[]> = ['a list of strings', (value) => Array.isArray(value) && value.every(isString)];
const STRING_MAP: Guard<Record<string, string>> = [
  'a map of strings',
  (value): value is Record<string, string> => isJsonObject(value) && Object.values(value).every(isString),
];

function malformed(cause: string): Error {
  return new Error(`the guest's answer is malformed: ${cause}`);
}

/** Rust writes an absent field as null. */
function optional<T extends Json>(object: JsonObject, key: string, [description, test]: Guard<T>): T | undefined {
  const value = getOwn(object, key) ?? undefined;
  if (value === undefined || test(value)) return value;
  throw malformed(`${key} must be ${description}`);
}

function required<T extends Json>(object: JsonObject, key: string, guard: Guard<T>): T {
  const value = optional(object, key, guard);
  if (value === undefined) throw malformed(`${key} is missing`);
  return value;
}

function parseObject(text: string, name: string): JsonObject {
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    // V8 quotes the text in its message, and that may hold a Secret.
    throw malformed(`${name} is not JSON${/nested/.test(messageOf(error)) ? ' of a supported depth' : ''}`);
  }
  if (!isJsonObject(value)) throw malformed(`${name} is not an object`);
  return value;
}

function parseAnswer(bytes: Buffer): JsonObject {
  if (!isUtf8(bytes)) throw malformed('it is not UTF-8');
  return parseObject(bytes.toString(), 'it');
}

/** Why the guest refuses its settings, or undefined when it takes them. */
export function readSettingsAnswer(bytes: Buffer): string | undefined {
  const answer = parseAnswer(bytes);
  // Kubewarden's page on mutating policies spells the key "validate", and some guests follow it.
  const key = Object.hasOwn(answer, 'validate') && !Object.hasOwn(answer, 'valid') ? 'validate' : 'valid';
  return required(answer, key, BOOLEAN) ? undefined : optional(answer, 'message', STRING) || 'it gave no reason';
}

export function readVerdict(bytes: Buffer): WasmVerdict {
  const answer = parseAnswer(bytes);
  const accepted = required(answer, 'accepted', BOOLEAN);
  return {
    accepted,
    message: optional(answer, 'message', STRING),
    code: optional(answer, 'code', CODE),
    warnings: optional(answer, 'warnings', STRINGS),
    auditAnnotations: optional(answer, 'audit_annotations', STRING_MAP),
    mutatedObject: accepted ? readMutatedObject(answer) : undefined,
  };
}

function readMutatedObject(answer: JsonObject): JsonObject | undefined {
  const value = answer['mutated_object'];
  return typeof value === 'string' ? parseObject(value, 'mutated_object') : optional(answer, 'mutated_object', OBJECT);
}

/** `result` is the value of the entrypoint, which is an AdmissionReview. */
export function readOpaVerdict(result: Json | undefined): WasmVerdict {
  if (!isJsonObject(result))
    throw malformed(`its entrypoint is ${result === undefined ? 'undefined' : 'not an object'}`);
  const response = required(result, 'response', OBJECT);
  const accepted = required(response, 'allowed', BOOLEAN);
  const status = optional(response, 'status', OBJECT) ?? {};
  const patch = accepted ? optional(response, 'patch', STRING) : undefined;
  return {
    accepted,
    message: optional(status, 'message', STRING),
    code: optional(status, 'code', CODE),
    warnings: optional(response, 'warnings', STRINGS),
    auditAnnotations: optional(response, 'auditAnnotations', STRING_MAP),
    patch: patch ? Buffer.from(patch, 'base64').toString() : undefined,
  };
}

/** `result` is the set of violations. An undefined rule has none. */
export function readGatekeeperVerdict(result: Json | undefined = []): WasmVerdict {
  if (!Array.isArray(result) || !result.every(isJsonObject)) throw malformed('its entrypoint is not a set of objects');
  if (result.length === 0) return { accepted: true };
  return {
    accepted: false,
    message: result.flatMap((violation) => optional(violation, 'msg', STRING) ?? []).join(', '),
  };
}
