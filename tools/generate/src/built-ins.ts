import type { GroupVersionKind } from '@usher/api';
import { apiVersionOf, definitionOf, formatFields, shortName, typesOfDefinitions } from '@usher/objects';
import type { BuiltInResource, BuiltInTypes, Definitions, Struct } from '@usher/objects';
import { shapesOfDefinitions, type BuiltInSchemas, type NamedShapes } from '@usher/patch';
import type { ApiServer } from '@usher/testing';
import { learnFields, placesOf } from './behaviour.ts';
import type { AuditedServer } from './server.ts';

interface Discovered {
  name: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
  /** Set on a subresource whose kind is of another group, such as Scale. */
  group?: string;
  version?: string;
}

export interface Api {
  definitions: Definitions;
  resources: BuiltInResource[];
  creatable: BuiltInResource[];
  /** The kinds of resources and subresources, each with the name of its definition. */
  kinds: (GroupVersionKind & { definition: string })[];
}

export async function readApi(server: ApiServer): Promise<Api> {
  const get = async <Body>(path: string): Promise<Body> => {
    const { status, body } = await server.call(path);
    if (status !== 200) throw new Error(`GET ${path} answered ${status}`);
    return body;
  };
  const { groups } = await get<{ groups: { name: string; versions: { version: string }[] }[] }>('/apis');
  const named = groups.flatMap(({ name, versions }) => versions.map(({ version }) => `${name}/${version}`));

  const api: Api = { definitions: {}, resources: [], creatable: [], kinds: [] };
  for (const groupVersion of ['/v1', ...named.sort()]) {
    const [group, version] = groupVersion.split('/') as [string, string];
    const path = group ? `/apis/${groupVersion}` : '/api/v1';
    const { schemas } = (await get<{ components: { schemas: Definitions } }>(`/openapi/v3${path}`)).components;
    Object.assign(api.definitions, schemas);
    for (const found of (await get<{ resources: Discovered[] }>(path)).resources) {
      const { name: resource, kind, namespaced, verbs } = found;
      const served = { group: found.group ?? group, version: found.version ?? version, kind };
      const definition = definitionOf(schemas, served);
      if (definition) api.kinds.push({ ...served, definition });
      if (resource.includes('/')) continue;
      api.resources.push({ group, version, kind, resource, namespaced });
      if (verbs.includes('create')) api.creatable.push(api.resources.at(-1)!);
    }
  }
  return api;
}

export function mergeSchemasOf({ definitions, kinds: served }: Api): BuiltInSchemas {
  const kinds = Object.fromEntries(
    served.map(({ group, version, kind, definition }) => [`${group}/${version}/${kind}`, shortName(definition)]),
  );
  const shapes = shapesOfDefinitions(definitions);
  if (Object.keys(shapes).length !== Object.keys(definitions).length) throw new Error('two types share a short name');
  return { kinds, shapes: reachable(shapes, Object.values(kinds)) };
}

/** Leaves out the types that no served kind holds, such as lists and watch events. */
function reachable(shapes: NamedShapes, roots: string[]): NamedShapes {
  const names = new Set(roots);
  const visit = (part: unknown): void => {
    if (typeof part === 'string' && Object.hasOwn(shapes, part)) names.add(part);
    else if (typeof part === 'object' && part !== null) Object.values(part).forEach(visit);
  };
  for (const name of names) visit(shapes[name]);
  return Object.fromEntries([...names].map((name) => [name, shapes[name]!]));
}

export async function typesOf(server: AuditedServer, api: Api): Promise<BuiltInTypes> {
  const named = typesOfDefinitions(api.definitions);
  const keyOf = (kind: GroupVersionKind): string => `${apiVersionOf(kind)} ${kind.kind}`;
  const roots = new Map(api.kinds.map((kind) => [keyOf(kind), named(kind.definition) as Struct]));
  const learnt = await learnFields(server, placesOf(api.creatable.map((each) => [each, roots.get(keyOf(each))!])));

  // What cannot be created, such as a Scale, has only what OpenAPI says.
  const structs = new Set(roots.values());
  for (const { fields } of structs) {
    for (let { type } of fields.values()) {
      while ('items' in type) type = type.items;
      if (type.form === 'struct') structs.add(type);
    }
  }
  return {
    kinds: Object.fromEntries(Array.from(roots, ([key, { name }]) => [key, name])),
    structs: Object.fromEntries(
      Array.from(structs, (struct) => [struct.name, formatFields(learnt.get(struct) ?? struct.fields)]),
    ),
  };
}
