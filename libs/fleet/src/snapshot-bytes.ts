// A snapshot's document. An edit leaves most resources as they were, so each is written once for all versions.
import { perObject } from '@usher/basics';
import { isJsonObject, stringifyJson, type Json, type JsonObject } from '@usher/json';

const COMMA = Buffer.from(',');

const bytesOf = perObject((resource: JsonObject) => Buffer.from(stringifyJson(resource)));

function addParts(value: Json | undefined, parts: Buffer[]): void {
  const add = (text: string): void => void parts.push(Buffer.from(text));
  if (Array.isArray(value)) {
    add('[');
    value.forEach((item, index) => {
      if (index > 0) parts.push(COMMA);
      if (isJsonObject(item) && item.metadata) parts.push(bytesOf(item));
      else addParts(item, parts);
    });
    add(']');
  } else if (isJsonObject(value)) {
    add('{');
    const fields = Object.entries(value).filter(([, each]) => each !== undefined);
    fields.forEach(([name, each], index) => {
      add(`${index > 0 ? ',' : ''}${JSON.stringify(name)}:`);
      addParts(each, parts);
    });
    add('}');
  } else add(stringifyJson(value ?? null));
}

/** The bytes of `stringifyJson`. A resource in a list must never change. */
export function snapshotBytes(content: Json): Buffer {
  const parts: Buffer[] = [];
  addParts(content, parts);
  return Buffer.concat(parts);
}
