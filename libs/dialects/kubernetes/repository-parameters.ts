// The parameters of a repository's policies: those among the files first, and then those of a cluster.
import type { ClusterRead, KubeObject } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { groupOf, isDefinition, type Configuration, type Parameters, type Resource } from '@usher/manifests';
import { asStored, atMutatingStage, builtInResource, groupVersion, select, type Fault } from '@usher/objects';
import { compileReference, demandsOf, selectParameters, type Demand } from './parameter-demands.ts';
import type { ParamRef } from './resources.ts';

/** Where `kubectl apply` puts an object that names no namespace. */
export const DEFAULT_NAMESPACE = 'default';

/** What a cluster has of a kind that it serves. */
export interface StoredKind {
  readonly namespaced?: boolean | undefined;
  readonly definition?: KubeObject | undefined;
  /** Or why they cannot be had. */
  readonly objects: readonly KubeObject[] | string;
}

export const repositoryDemands = ({ resources }: Pick<Configuration, 'resources'>): Map<string, Demand> =>
  demandsOf(resources.filter(({ tier }) => tier === 'repository'));

const isOfKind = ({ paramKind }: Demand, { apiVersion, kind }: KubeObject): boolean =>
  kind === paramKind.kind && groupOf(String(apiVersion)) === groupOf(paramKind.apiVersion);

/** The scope of a kind may not be known yet, so an object without a namespace is taken for any. */
export function takesParameters(resources: readonly Resource[]): (object: KubeObject) => boolean {
  const demands = [...demandsOf(resources).values()].map((demand) => ({
    demand,
    placed: demand.references.map(compileReference),
    unplaced: demand.references.map((each) => compileReference({ ...each, namespace: '' })),
  }));
  return (object) =>
    demands.some(
      ({ demand, placed, unplaced }) =>
        isOfKind(demand, object) && (object.metadata.namespace ? placed : unplaced).some((selects) => selects(object)),
    );
}

function definitionOf({ paramKind }: Demand, files: readonly KubeObject[]): KubeObject | undefined {
  return files.findLast(
    (each) =>
      isDefinition(each) &&
      select(each, 'spec')[0]?.group === groupOf(paramKind.apiVersion) &&
      select(each, 'spec.names')[0]?.kind === paramKind.kind,
  );
}

function servedVersion({ paramKind }: Demand, definition: KubeObject | undefined): JsonObject | undefined {
  const { version } = groupVersion(paramKind.apiVersion);
  return select(definition ?? {}, 'spec.versions').find(({ name, served }) => name === version && served);
}

function isNamespaced({ paramKind }: Demand, definition: KubeObject | undefined): boolean | undefined {
  const builtIn = builtInResource(groupOf(paramKind.apiVersion), paramKind.kind);
  return builtIn?.namespaced ?? (definition && select(definition, 'spec')[0]?.scope !== 'Cluster');
}

/** Whether a cluster could add to these objects, or has the definition that they lack. */
export function needsCluster(demand: Demand, files: readonly KubeObject[]): boolean {
  const namespaced = isNamespaced(demand, definitionOf(demand, files));
  const own = files.filter((each) => isOfKind(demand, each));
  const isAmongFiles = ({ name, namespace }: ParamRef): boolean =>
    own.some(
      ({ metadata }) =>
        metadata.name === name && (!namespaced || (metadata.namespace || DEFAULT_NAMESPACE) === namespace),
    );
  return namespaced === undefined || !demand.references.every(isAmongFiles);
}

/** The kinds that a watcher will follow in its cluster, by resource if a definition among the files names it. */
export function followedParameterKinds(configuration: Configuration): ClusterRead[] {
  const { objects = [] } = configuration;
  const demands = [...repositoryDemands(configuration).values()].filter((each) => needsCluster(each, objects));
  return demands.map((demand) => {
    const plural = select(definitionOf(demand, objects) ?? {}, 'spec.names')[0]?.plural;
    return typeof plural === 'string'
      ? { apiVersion: demand.paramKind.apiVersion, resource: plural }
      : demand.paramKind;
  });
}

/** Each object of the kind, with what a server would refuse or drop in it. */
export function faultsOfParameters(demand: Demand, files: readonly KubeObject[]): [KubeObject, Fault[]][] {
  const version = servedVersion(demand, definitionOf(demand, files));
  return files
    .filter((each) => isOfKind(demand, each))
    .map((object) => {
      const faults: Fault[] = [];
      atMutatingStage(object as JsonObject, { version, onFault: (fault) => faults.push(fault) });
      return [object, faults];
    });
}

const PRUNING = { onFault: () => {} };

/** As a server would hold an object of the files once it is applied. */
function asApplied(object: KubeObject, apiVersion: string, namespaced: boolean, version?: JsonObject): KubeObject {
  const { namespace, ...metadata } = object.metadata;
  const placed = { ...metadata, ...(namespaced && { namespace: namespace || DEFAULT_NAMESPACE }) };
  return asStored({ ...object, apiVersion, metadata: placed } as JsonObject, version, PRUNING) as KubeObject;
}

/** Undefined for a kind that nothing defines or holds. Of two objects with one name, the later in `files` counts. */
export function resolveParameters(
  demand: Demand,
  files: readonly KubeObject[],
  stored?: StoredKind,
): Parameters | undefined {
  const { apiVersion, kind } = demand.paramKind;
  const own = files.filter((each) => isOfKind(demand, each));
  const definition = definitionOf(demand, files) ?? stored?.definition;
  const version = servedVersion(demand, definition);
  const knownScope = isNamespaced(demand, definition) ?? stored?.namespaced;
  if (definition ? !version : knownScope === undefined && own.length === 0 && !stored) return undefined;

  const isConvertible = definition && select(definition, 'spec.conversion')[0]?.strategy !== 'Webhook';
  const foreign = isConvertible ? undefined : own.find((each) => each.apiVersion !== apiVersion);
  if (foreign) {
    const error = `the ${kind} "${foreign.metadata.name}" is written as ${foreign.apiVersion}: write it as ${apiVersion}`;
    return { apiVersion, kind, error };
  }

  const namespaced =
    knownScope ?? (own.some(({ metadata }) => metadata.namespace) || demand.references.some((each) => each.namespace));
  const [listed, incomplete] = typeof stored?.objects === 'string' ? [[], stored.objects] : [stored?.objects ?? []];
  const all = [...listed, ...own.map((each) => asApplied(each, apiVersion, namespaced, version))];
  const unique = new Map(all.map((each) => [`${each.metadata.namespace}/${each.metadata.name}`, each]));
  const objects = selectParameters(demand, [...unique.values()]);
  if (typeof objects === 'string') return { apiVersion, kind, error: objects };
  return { apiVersion, kind, namespaced, objects, ...(incomplete && { incomplete }) };
}

/** What a repository's policies run with. */
export function repositoryParameters(configuration: Configuration): Parameters[] {
  const { parameters, objects = [] } = configuration;
  return (
    parameters ??
    [...repositoryDemands(configuration).values()].flatMap((each) => resolveParameters(each, objects) ?? [])
  );
}

/** One sentence for each kind of which some binding finds nothing, in any namespace. */
export function missingParameters(configuration: Configuration): string[] {
  const all = repositoryParameters(configuration);
  return [...repositoryDemands(configuration).values()].flatMap(({ paramKind: { apiVersion, kind }, references }) => {
    const found = all.find((each) => each.apiVersion === apiVersion && each.kind === kind);
    const objects = found && 'objects' in found ? found.objects : [];
    const unmet = references.filter((each) => !objects.some(compileReference(each)));
    if (unmet.length === 0) return [];
    const names = new Set(
      unmet.map(({ name, namespace }) => (namespace ? `${namespace}/` : '') + (name ?? '(a selector)')),
    );
    return `no ${kind} is known for the paramRef ${[...names].slice(0, 5).join(', ')}: add it to the files, or give --cluster-objects or --kubeconfig`;
  });
}
