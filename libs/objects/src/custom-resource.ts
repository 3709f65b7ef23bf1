// What the server does to a custom resource by the schema of its definition: it prunes, then defaults.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { decodeStruct, type Walk } from './decode.ts';
import { draftOf, select } from './draft.ts';
import { builtInStruct } from './schema/built-in.ts';
import type { OpenApiSchema } from './schema/openapi.ts';

const ANYTHING: OpenApiSchema = { 'x-kubernetes-preserve-unknown-fields': true };

/** A definition among a user's files has not been validated by any server. */
const asSchema = (value: unknown): OpenApiSchema | undefined => (isJsonObject(value) ? value : undefined);

/** The schema of a version of a definition. With none at hand, only `metadata` is known. */
export function schemaOfVersion(version: JsonObject | undefined): OpenApiSchema {
  const [schema = ANYTHING] = select(version ?? {}, 'schema.openAPIV3Schema');
  return { ...schema, 'x-kubernetes-embedded-resource': true };
}

/** Undefined for a null that is removed. */
function decodeAt(step: string | number, value: Json, schema: OpenApiSchema, walk: Walk): Json | undefined {
  const given = value === null && !schema.nullable ? (schema.default ?? undefined) : value;
  if (given === undefined) return undefined;
  walk.path.push(step);
  const decoded = decodeValue(given, schema, walk);
  walk.path.pop();
  return decoded;
}

function decodeValue(value: Json, schema: OpenApiSchema, walk: Walk): Json {
  if (isJsonObject(value)) return decodeCustom(value, schema, walk);
  if (!Array.isArray(value)) return value;
  const open = schema['x-kubernetes-preserve-unknown-fields'];
  const items = { ...asSchema(schema.items), ...(open && ANYTHING) };
  return value.map((item, index) => decodeAt(index, item, items, walk) ?? null);
}

/** A draft of a custom resource, or of a map inside one. */
export function decodeCustom(value: JsonObject, schema: OpenApiSchema, walk: Walk): JsonObject {
  const { additionalProperties: others, 'x-kubernetes-embedded-resource': isResource } = schema;
  const properties = isJsonObject(schema.properties) ? schema.properties : {};
  const draft: JsonObject = {};
  const put = (key: string, decoded: Json | undefined): void => {
    if (decoded !== undefined) setOwn(draft, key, decoded);
  };
  for (const [key, item] of Object.entries(value)) {
    const field = asSchema(getOwn(properties, key) ?? (others === true ? { nullable: true } : others));
    if (isResource && (key === 'apiVersion' || key === 'kind')) put(key, item ?? undefined);
    else if (isResource && key === 'metadata' && isJsonObject(item)) {
      put(key, decodeStruct(item, builtInStruct('meta.v1.ObjectMeta'), { ...walk, path: [...walk.path, key] }));
    } else if (field) put(key, decodeAt(key, item, field, walk));
    else if (schema['x-kubernetes-preserve-unknown-fields'] || !walk.onFault) put(key, draftOf(item));
    else walk.onFault({ path: [...walk.path, key], known: Object.keys(properties) });
  }
  for (const [key, field] of Object.entries<OpenApiSchema | null>(properties)) {
    if (field?.default != null && !Object.hasOwn(draft, key)) put(key, decodeAt(key, field.default, field, walk));
  }
  return draft;
}
