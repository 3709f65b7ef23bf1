import { shapeName, shapesOfDefinitions } from '@usher/patch';
import type { BuiltInResource, BuiltInSchemas, NamedShapes, OpenApiSchema } from '@usher/patch';
import type { ApiServer } from '@usher/testing';

export const EVERY_API = ['--runtime-config=api/all=true', '--feature-gates=AllAlpha=true,AllBeta=true'];

interface Kind {
  group: string;
  version: string;
  kind: string;
}

type Definition = OpenApiSchema & { 'x-kubernetes-group-version-kind'?: Kind[] };

interface Discovered {
  name: string;
  kind: string;
  namespaced: boolean;
  /** Set on a subresource whose kind is of another group, such as Scale. */
  group?: string;
  version?: string;
}

const kindKey = ({ group, version, kind }: Kind): string => `${group}/${version}/${kind}`;

export async function readBuiltIns(
  server: ApiServer,
): Promise<{ schemas: BuiltInSchemas; resources: BuiltInResource[] }> {
  const get = async <Body>(path: string): Promise<Body> => {
    const { status, body } = await server.call(path);
    if (status !== 200) throw new Error(`GET ${path} answered ${status}`);
    return body;
  };
  const { groups } = await get<{ groups: { name: string; versions: { version: string }[] }[] }>('/apis');
  const named = groups.flatMap(({ name, versions }) => versions.map(({ version }) => `${name}/${version}`));

  const definitions: Record<string, Definition> = {};
  const resources: BuiltInResource[] = [];
  const served = new Set<string>();
  for (const groupVersion of ['/v1', ...named.sort()]) {
    const [group, version] = groupVersion.split('/') as [string, string];
    const path = group ? `/apis/${groupVersion}` : '/api/v1';
    const openApi = await get<{ components: { schemas: object } }>(`/openapi/v3${path}`);
    Object.assign(definitions, openApi.components.schemas);
    for (const found of (await get<{ resources: Discovered[] }>(path)).resources) {
      const { name: resource, kind, namespaced } = found;
      served.add(kindKey({ group: found.group ?? group, version: found.version ?? version, kind }));
      if (!resource.includes('/')) resources.push({ group, version, kind, resource, namespaced });
    }
  }

  const kinds: Record<string, string> = {};
  for (const [name, definition] of Object.entries(definitions)) {
    const keys = definition['x-kubernetes-group-version-kind']?.map(kindKey) ?? [];
    for (const key of keys.filter((each) => served.has(each))) kinds[key] = shapeName(name);
  }
  const shapes = shapesOfDefinitions(definitions);
  if (Object.keys(shapes).length !== Object.keys(definitions).length) throw new Error('two types share a short name');
  return { schemas: { kinds, shapes: reachable(shapes, Object.values(kinds)) }, resources };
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
