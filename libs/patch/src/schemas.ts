import { getOwn, type JsonObject } from '@usher/json';
import type { OpenApiSchema } from '@usher/objects';
import { shapeOfCustomResource } from './openapi.ts';
import type { MergeSchema, NamedShapes } from './schema.ts';

export interface MergeSchemas {
  /** Undefined for a kind that is not built in. */
  builtIn(kind: { group: string; version: string; kind: string }): MergeSchema | undefined;
  /** Undefined when the CustomResourceDefinition has no such version. Converted once for each definition object. */
  custom(definition: JsonObject, version: string): MergeSchema | undefined;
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
  return {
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
