import type { GroupVersionKind } from '@usher/api';
import { getOwn, type JsonObject } from '@usher/json';
import { definitionOf, shortName, type Definitions, type OpenApiSchema } from '@usher/objects';
import { shapeOfCustomResource, shapesOfDefinitions } from './openapi.ts';
import type { MergeSchema, NamedShapes } from './schema.ts';

export interface MergeSchemas {
  /** Undefined for a kind that is not built in. */
  builtIn(kind: GroupVersionKind): MergeSchema | undefined;
  /** Undefined when the CustomResourceDefinition has no such version. Converted once for each definition object. */
  custom(definition: JsonObject, version: string): MergeSchema | undefined;
  /** From the schemas that a cluster publishes. Undefined when they lack the kind. */
  served(definitions: JsonObject, kind: GroupVersionKind): MergeSchema | undefined;
  /** What every kind has. */
  readonly metadataOnly: MergeSchema;
}

/** The form of generated/merge-schemas.json. */
export interface BuiltInSchemas {
  /** `group/version/Kind` to the name of its shape. */
  readonly kinds: Readonly<Record<string, string>>;
  readonly shapes: NamedShapes;
}

interface DefinitionSpec {
  versions?: { name: string; schema?: { openAPIV3Schema?: OpenApiSchema } }[];
}

let loading: Promise<MergeSchemas> | undefined;

/** Loads the built-in schemas, once. Call it when compiling a policy that has an apply configuration. */
export function loadMergeSchemas(): Promise<MergeSchemas> {
  return (loading ??= import('./generated/merge-schemas.json').then((file) => index(file.default as BuiltInSchemas)));
}

function index({ kinds, shapes: named }: BuiltInSchemas): MergeSchemas {
  const converted = new WeakMap<object, MergeSchema>();
  const published = new WeakMap<object, NamedShapes>();
  return {
    metadataOnly: { root: { map: { fields: { metadata: 'meta.v1.ObjectMeta' } } }, named },
    served(schemas, kind) {
      const definitions = schemas as Definitions;
      const name = definitionOf(definitions, kind);
      if (name === undefined) return undefined;
      if (!published.has(definitions)) published.set(definitions, shapesOfDefinitions(definitions));
      return { root: shortName(name), named: published.get(definitions)! };
    },
    builtIn({ group, version, kind }) {
      const root = getOwn(kinds, `${group}/${version}/${kind}`);
      return root === undefined ? undefined : { root, named };
    },
    custom(definition, name) {
      const version = (definition.spec as DefinitionSpec | undefined)?.versions?.find((each) => each.name === name);
      if (!version) return undefined;
      if (!converted.has(version)) {
        const schema = version.schema?.openAPIV3Schema ?? { 'x-kubernetes-preserve-unknown-fields': true };
        converted.set(version, { root: shapeOfCustomResource(schema), named });
      }
      return converted.get(version);
    },
  };
}
