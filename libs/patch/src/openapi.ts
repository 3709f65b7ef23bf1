import { getOwn } from '@usher/json';
import { referenceOf, shortName, type Definitions, type OpenApiSchema } from '@usher/objects';
import { resolve, type ListShape, type MapShape, type NamedShapes, type ShapeRef } from './schema.ts';

interface Scope {
  readonly definitions: Definitions;
  /** Whether this schema or one around it preserves unknown fields. */
  readonly open: boolean;
}

/** Upstream merges these two by what they hold, not by what their OpenAPI says. */
const OVERRIDDEN: Readonly<Record<string, string>> = {
  'io.k8s.apimachinery.pkg.api.resource.Quantity': 'scalar',
  'io.k8s.apimachinery.pkg.runtime.RawExtension': 'opaque',
};

const RESOURCE_FIELDS = { apiVersion: 'string', kind: 'string', metadata: 'meta.v1.ObjectMeta' };

/** Converts the `components.schemas` of a server's OpenAPI. */
export function shapesOfDefinitions(definitions: Definitions): NamedShapes {
  return Object.fromEntries(
    Object.entries(definitions).map(([name, schema]) => {
      const shape = getOwn(OVERRIDDEN, name) ?? convert(schema, { definitions, open: false });
      return [shortName(name), resolve(shape, {})];
    }),
  );
}

/** Converts the schema of a CustomResourceDefinition's version, adding the fields that every object has. */
export function shapeOfCustomResource(schema: OpenApiSchema): ShapeRef {
  return convert({ ...schema, 'x-kubernetes-embedded-resource': true }, { definitions: {}, open: false });
}

function convert(schema: OpenApiSchema, outer: Scope): ShapeRef {
  const target = referenceOf(schema);
  if (target) {
    const mapType = schema['x-kubernetes-map-type'];
    return mapType ? { ref: shortName(target), atomic: mapType === 'atomic' } : shortName(target);
  }
  const scope = schema['x-kubernetes-preserve-unknown-fields'] ? { ...outer, open: true } : outer;
  switch (schema.type ?? '') {
    case '':
      return { scalar: 'any', list: convertList(schema, scope), map: convertMap(schema, scope) };
    case 'object':
      return { map: convertMap(schema, scope) };
    case 'array':
      return { list: convertList(schema, scope) };
    case 'integer':
    case 'number':
      return 'numeric';
    case 'boolean':
      return 'boolean';
    default:
      return !schema.format || schema.format === 'byte' ? 'string' : 'scalar';
  }
}

function convertMap(schema: OpenApiSchema, scope: Scope): MapShape {
  const declared = Object.entries(schema.properties ?? {}).map(([key, field]) => [key, convert(field, scope)] as const);
  if (schema['x-kubernetes-embedded-resource']) declared.push(...Object.entries(RESOURCE_FIELDS));

  const others = schema.additionalProperties ?? (scope.open || declared.length === 0);
  return {
    ...(declared.length > 0 && { fields: Object.fromEntries(declared) }),
    ...(others && { values: others === true ? 'deduced' : convert(others, scope) }),
    ...(schema['x-kubernetes-map-type'] === 'atomic' && { atomic: true }),
  };
}

function convertList(schema: OpenApiSchema, scope: Scope): ListShape {
  if (!schema.items) return { items: 'opaque' };
  const items = convert(schema.items, scope);
  const keys = keysOf(schema)?.toSorted();
  if (!keys) return { items };

  const target = referenceOf(schema.items);
  const fields = (target ? getOwn(scope.definitions, target) : schema.items)?.properties ?? {};
  const defaults = keys.map((key) => [key, getOwn(fields, key)?.default]).filter(([, value]) => value != null);
  return { items, keys, ...(defaults.length > 0 && { defaults: Object.fromEntries(defaults) }) };
}

function keysOf(schema: OpenApiSchema): string[] | undefined {
  const listType = schema['x-kubernetes-list-type'];
  if (listType) return listType === 'atomic' ? undefined : (schema['x-kubernetes-list-map-keys'] ?? []);
  if (!schema['x-kubernetes-patch-strategy']?.startsWith('merge')) return undefined;
  const key = schema['x-kubernetes-patch-merge-key'];
  return key ? [key] : [];
}
