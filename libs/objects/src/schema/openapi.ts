import { getOwn, type Json } from '@usher/json';
import type { GroupVersionKind } from '@usher/api';
import { lazyStruct, type Field, type ScalarName, type Struct, type Type } from './types.ts';

/** The parts of an OpenAPI v3 schema that bear on decoding and merging. */
export interface OpenApiSchema {
  $ref?: string;
  allOf?: OpenApiSchema[];
  type?: string;
  format?: string;
  default?: Json;
  nullable?: boolean;
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  items?: OpenApiSchema;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-group-version-kind'?: GroupVersionKind[];
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-map-type'?: string;
  'x-kubernetes-patch-strategy'?: string;
  'x-kubernetes-patch-merge-key'?: string;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
}

/** The `components.schemas` of a document below `/openapi/v3`. */
export type Definitions = Readonly<Record<string, OpenApiSchema>>;

/** `io.k8s.api.core.v1.Pod` is `core.v1.Pod`. */
export function shortName(definition: string): string {
  return definition.split('.').slice(-3).join('.');
}

export function referenceOf(schema: OpenApiSchema): string | undefined {
  return (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
}

/** The name of the definition that describes a kind. */
export function definitionOf(definitions: Definitions, { group, version, kind }: GroupVersionKind): string | undefined {
  return Object.keys(definitions).find((name) =>
    definitions[name]?.['x-kubernetes-group-version-kind']?.some(
      (each) => each.group === group && each.version === version && each.kind === kind,
    ),
  );
}

/** Go types that decode themselves. */
const SCALARS: Readonly<Record<string, ScalarName>> = {
  'api.resource.Quantity': 'quantity',
  'util.intstr.IntOrString': 'intorstring',
  'meta.v1.Time': 'time',
  'meta.v1.MicroTime': 'microtime',
  'meta.v1.FieldsV1': 'any',
  'pkg.runtime.RawExtension': 'any',
};

function scalarOf({ type, format }: OpenApiSchema): ScalarName {
  if (type === 'string') return format === 'byte' ? 'bytes' : 'string';
  if (type === 'integer') return format === 'int32' ? 'int32' : 'int64';
  return type === 'boolean' ? 'bool' : type === 'number' ? 'number' : 'any';
}

/**
 * The types that a server's OpenAPI defines, by their definitions' names. OpenAPI does not say which empty values the
 * server drops, nor most defaults: `refine` adds what else is known of a field.
 */
export function typesOfDefinitions(
  definitions: Definitions,
  refine: (field: Field, struct: string, key: string) => Field = (field) => field,
): (name: string) => Type {
  const made = new Map<string, Type>();

  function convert(schema: OpenApiSchema, name = ''): Type {
    const { items, properties, additionalProperties: values } = schema;
    const target = referenceOf(schema);
    if (target) return named(target);
    if (items) return { form: 'list', items: convert(items) };
    if (typeof values === 'object') return { form: 'map', items: convert(values) };
    if (schema.type !== 'object') return { form: scalarOf(schema) };
    const isOpen = schema['x-kubernetes-preserve-unknown-fields'] || schema['x-kubernetes-embedded-resource'] || values;
    if (isOpen || !(properties || name)) return { form: 'any' };
    return lazyStruct(name, () =>
      Object.entries(properties ?? {}).map(([key, field]) => [
        key,
        refine({ type: convert(field), keepsEmpty: true, absent: field.default }, name, key),
      ]),
    );
  }

  function make(name: string): Type {
    const scalar = getOwn(SCALARS, shortName(name));
    if (scalar) return { form: scalar };
    // JSONSchemaPropsOrArray and its like have no schema of their own.
    const [, props] = /^(.+\.JSONSchemaProps)Or\w+$/.exec(name) ?? [];
    if (props) return { form: 'either', items: named(props) as Struct };
    return convert(getOwn(definitions, name) ?? {}, shortName(name));
  }

  function named(name: string): Type {
    if (!made.has(name)) made.set(name, make(name));
    return made.get(name)!;
  }
  return named;
}
