import type { GroupVersionKind } from '@usher/api';
import { groupOf, type Resource } from '@usher/manifests';
import type { Config, Constraint, Expansion, Mutator, SyncSet, Template } from './types.ts';

export type Process = 'webhook' | 'mutation-webhook' | 'audit' | 'sync';

/** The dialect's resources, by what they are. */
export interface Catalog {
  /** By the kind that each defines. */
  readonly templates: ReadonlyMap<string, Template>;
  readonly constraints: readonly Constraint[];
  /** In running order. */
  readonly mutators: readonly Mutator[];
  readonly expansions: readonly Expansion[];
  readonly synced: readonly GroupVersionKind[];
  /** Its Config, SyncSets and ExpansionTemplates, on which every hook may depend. */
  readonly settings: readonly Resource[];
  /** The globs of the namespaces that the Config exempts. */
  excludedFrom(process: Process): string[];
}

export const kindDefinedBy = ({ spec }: Template): string => spec.crd.spec.names.kind;

export function templateOf({ kind, metadata }: Constraint, { templates }: Catalog): Template {
  const template = templates.get(kind);
  if (!template) throw new Error(`${kind} "${metadata.name}" has no ConstraintTemplate`);
  return template;
}

export function catalogOf(resources: readonly Resource[]): Catalog {
  const inGroup = <T extends Resource>(name: string): T[] =>
    resources.filter(({ apiVersion }) => groupOf(apiVersion) === `${name}.gatekeeper.sh`) as T[];
  const config = inGroup<Config>('config')[0]?.spec;
  return {
    templates: new Map(inGroup<Template>('templates').map((each) => [kindDefinedBy(each), each])),
    constraints: inGroup('constraints'),
    // They come in the order of their names, and the sort is stable.
    mutators: inGroup<Mutator>('mutations').sort((one, other) => one.kind.localeCompare(other.kind, 'en')),
    expansions: inGroup('expansion'),
    synced: [...(config?.sync?.syncOnly ?? []), ...inGroup<SyncSet>('syncset').flatMap(({ spec }) => spec.gvks ?? [])],
    settings: ['config', 'syncset', 'expansion'].flatMap((name) => inGroup(name)),
    excludedFrom: (process) =>
      (config?.match ?? []).flatMap(({ processes = [], excludedNamespaces = [] }) =>
        processes.includes(process) || processes.includes('*') ? excludedNamespaces : [],
      ),
  };
}
