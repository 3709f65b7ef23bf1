// What the `object` of a request can be, given the rules that it matches.
import type { Rule } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import {
  apiVersionOf,
  BUILT_IN_RESOURCES,
  builtInStruct,
  builtInType,
  select,
  typesOfDefinitions,
  type Definitions,
  type Struct,
  type Type,
} from '@usher/objects';

/** One version of one resource. */
export interface Known {
  group: string;
  version: string;
  resource: string;
  type: Type | undefined;
}

const field = (type: Type): { type: Type; keepsEmpty: boolean } => ({ type, keepsEmpty: true });

/** The fields of every object, which a definition need not name. */
export const COMMON: Struct = {
  form: 'struct',
  name: '',
  fields: new Map([
    ['apiVersion', field({ form: 'string' })],
    ['kind', field({ form: 'string' })],
    ['metadata', field(builtInStruct('meta.v1.ObjectMeta'))],
  ]),
};

/** An object of an unknown kind: it has the common fields, and any others. */
const UNKNOWN_KIND: Type = { form: 'any' };

/** The subresources whose object is their parent's. */
const WHOLE_PARENT = ['status', 'ephemeralcontainers', 'resize', 'finalize', 'approval'];
const OTHER_SUBRESOURCES = new Map([
  ['scale', builtInType('autoscaling/v1', 'Scale')],
  ['eviction', builtInType('policy/v1', 'Eviction')],
  ['binding', builtInType('v1', 'Binding')],
]);

/** The built-in resources, and those of the definitions among `objects`. */
export function knownResources(objects: readonly KubeObject[]): Known[] {
  const specs = objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .flatMap((each) => select(each, 'spec'));
  return [
    ...BUILT_IN_RESOURCES.map((each) => ({ ...each, type: builtInType(apiVersionOf(each), each.kind) })),
    ...specs.flatMap((spec) =>
      select(spec, 'versions').map((version) => {
        const [schema] = select(version, 'schema.openAPIV3Schema');
        const type = schema && typesOfDefinitions({ schema } as Definitions)('schema');
        const resource = String(select(spec, 'names')[0]?.plural);
        return {
          group: String(spec.group),
          version: String(version.name),
          resource,
          type: type?.form === 'struct' ? type : undefined,
        };
      }),
    ),
  ];
}

const lists = (names: readonly string[], name: string): boolean => names.includes('*') || names.includes(name);

function typesOfRule(
  { apiGroups = [], apiVersions = [], resources = [] }: Rule,
  known: readonly Known[],
): (Type | undefined)[] {
  // Only a group with a dot can hold custom resources.
  const isUnknown = (group: string): boolean => group.includes('.') && !known.some((each) => each.group === group);
  if (apiGroups.some(isUnknown)) return [undefined];
  return resources.flatMap((written) => {
    const [resource = '', subresource] = written.split('/');
    if (subresource && !WHOLE_PARENT.includes(subresource)) return [OTHER_SUBRESOURCES.get(subresource)];
    if (resource === '*' && apiGroups.some((group) => group === '*' || group.includes('.'))) return [undefined];
    const found = known.filter(
      (each) => lists(apiGroups, each.group) && lists(apiVersions, each.version) && lists([resource], each.resource),
    );
    return found.length ? found.map(({ type }) => type) : [undefined];
  });
}

export function matchedTypes(rules: readonly Rule[], known: readonly Known[]): Type[] {
  return [
    ...new Set([COMMON, ...rules.flatMap((rule) => typesOfRule(rule, known).map((type) => type ?? UNKNOWN_KIND))]),
  ];
}
