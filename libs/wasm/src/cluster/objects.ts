import { getOwn, isJsonObject, type Json } from '@usher/json';
import { compileSelector, objectsView, type KubeObject, type SelectorRequirement } from '@usher/api';
import { BUILT_IN_RESOURCES } from '@usher/patch';
import { splitApiVersion, type ClusterReader, type Kind, type Selection } from './reader.ts';

/** A cluster that holds only `objects`, such as those of `--cluster-objects`. */
export function objectsClusterReader(objects: readonly KubeObject[]): ClusterReader {
  const view = objectsView(objects);
  return {
    async kind(kind) {
      const listed = objects.filter((object) => object.apiVersion === kind.apiVersion && object.kind === kind.kind);
      const names = builtInNames(kind) ?? definedNames(kind, objects);
      if (!names) return undefined;
      // The view adds the name label that a server gives each namespace.
      const complete = async (object: KubeObject): Promise<KubeObject> =>
        (kind.apiVersion === 'v1' && kind.kind === 'Namespace' && (await view.namespace(object.metadata.name))) ||
        object;
      const all = await Promise.all(listed.map(complete));
      return {
        ...names,
        get: async (name, namespace) => select(all, { namespace }).find(({ metadata }) => metadata.name === name),
        list: async (selection) => select(all, selection),
      };
    },
    authorize: () => Promise.reject(new Error('can_i needs a real cluster')),
  };
}

interface Names {
  plural: string;
  namespaced: boolean;
}

function builtInNames({ apiVersion, kind }: Kind): Names | undefined {
  const { group } = splitApiVersion(apiVersion);
  const found = BUILT_IN_RESOURCES.find((each) => each.group === group && each.kind === kind);
  return found && { plural: found.resource, namespaced: found.namespaced };
}

function definedNames({ apiVersion, kind }: Kind, objects: readonly KubeObject[]): Names | undefined {
  const { group } = splitApiVersion(apiVersion);
  const definition = objects.find(
    (object) =>
      object.kind === 'CustomResourceDefinition' &&
      fieldOf(object, 'spec.group') === group &&
      fieldOf(object, 'spec.names.kind') === kind,
  );
  if (!definition) return undefined;
  return {
    plural: fieldOf(definition, 'spec.names.plural'),
    namespaced: fieldOf(definition, 'spec.scope') === 'Namespaced',
  };
}

function fieldOf(object: KubeObject, path: string): string {
  const step = (value: Json | undefined, key: string): Json | undefined =>
    isJsonObject(value) ? getOwn(value, key) : undefined;
  return String(path.split('.').reduce(step, object) ?? '');
}

function select(objects: KubeObject[], { namespace, labelSelector, fieldSelector }: Selection): KubeObject[] {
  const labelsMatch = compileSelector({ matchExpressions: parseSelector(labelSelector) });
  const fields = parseSelector(fieldSelector);
  const fieldsMatch = compileSelector({ matchExpressions: fields });
  return objects.filter(
    (object) =>
      (!namespace || (object.metadata.namespace ?? 'default') === namespace) &&
      labelsMatch(object.metadata.labels) &&
      fieldsMatch(Object.fromEntries(fields.map(({ key }) => [key, fieldOf(object, key)]))),
  );
}

/** The text form of a selector: `a=b,c!=d,e in (f,g),!h`. */
function parseSelector(text = ''): SelectorRequirement[] {
  return (text.match(/(?:[^,(]|\([^)]*\)?)+/g) ?? []).map((term): SelectorRequirement => {
    const [, not, key, comparison, value, membership, values] =
      /^(!?) ?([\w./-]+)(?: ?(==?|!=) ?([^\s=!()]*)| (in|notin) ?\(([^)]*)\))?$/.exec(
        term.trim().replace(/\s+/g, ' '),
      ) ?? [];
    if (!key || (not && (comparison || membership))) throw new Error('the selector is not valid');
    if (!comparison && !membership) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    const operator = comparison === '!=' || membership === 'notin' ? 'NotIn' : 'In';
    return { key, operator, values: (values ?? value ?? '').split(',').map((each) => each.trim()) };
  });
}
