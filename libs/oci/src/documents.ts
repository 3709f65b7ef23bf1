import { isJsonObject, parseJson, type Json, type JsonObject } from '@usher/json';
import { MIB } from './http.ts';

/** The distribution specification asks registries to take manifests of this size. */
export const MAX_DOCUMENT_BYTES = 4 * MIB;

/** Undefined for anything but an object. The parser's own message could quote a token. */
export function objectIn(text: Buffer | string): JsonObject | undefined {
  try {
    const document = parseJson(text.toString());
    return isJsonObject(document) ? document : undefined;
  } catch {
    return undefined;
  }
}

export function parseDocument(bytes: Buffer, what: string): JsonObject {
  const document = objectIn(bytes);
  if (!document) throw new Error(`${what} from the registry is not a JSON object`);
  return document;
}

/** What is at `path` in a document that may have any shape. */
export function at(document: Json | undefined, ...path: (string | number)[]): Json | undefined {
  let value = document;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value;
}

export function textAt(document: Json | undefined, ...path: (string | number)[]): string | undefined {
  const value = at(document, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function objectsAt(document: Json | undefined, ...path: string[]): JsonObject[] {
  const value = at(document, ...path);
  return Array.isArray(value) ? value.filter(isJsonObject) : [];
}
