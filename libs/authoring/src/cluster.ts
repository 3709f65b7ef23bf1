// What the offline commands know of a cluster: objects from files first, then the live cluster if one is named.
import {
  noCluster,
  objectsView,
  type ClusterRead,
  type ClusterView,
  type GroupVersionKind,
  type Inventory,
  type KubeObject,
} from '@usher/api';
import { remembered, type MaybePromise } from '@usher/basics';
import { directInventory, filesInventory, remembering } from '@usher/inventory';
import type { JsonObject } from '@usher/json';
import { DEFINITIONS, NAMESPACES, withoutManagedFields, type ApiClient } from '@usher/kube';
import {
  builtInResource,
  groupVersion,
  guessPlural,
  select,
  servedType,
  type Definitions,
  type Struct,
} from '@usher/objects';
import { readClusterObjects, renderProblems } from '@usher/sources';
import { cannotRead } from './files.ts';

export interface ResourceType extends GroupVersionKind {
  resource: string;
  namespaced: boolean;
  /** This version's entry in the kind's CustomResourceDefinition. */
  definition?: JsonObject | undefined;
  /** Any other kind, as the cluster's OpenAPI describes it. */
  served?: Struct | undefined;
}

export interface Cluster {
  readonly view: ClusterView;
  readonly inventory: Inventory;
  /** Of those that are being judged, only the Namespaces and definitions. */
  readonly objects: readonly KubeObject[];
  /** Without those that are only being judged, which are nobody's parameters. */
  readonly stored: readonly KubeObject[];
  readonly client: ApiClient | undefined;
  /** The namespaces that were asked for, and of which only the name is known. */
  readonly unknownNamespaces: ReadonlySet<string>;
  /** The kinds whose resource had to be guessed, with the guess. */
  readonly guesses: ReadonlyMap<string, ResourceType>;
  typeOf(apiVersion: string, kind: string): Promise<ResourceType>;
  /** The same cluster, once it stores these too. */
  including(more: readonly KubeObject[]): Cluster;
}

function perPair<T>(compute: (first: string, second: string) => T): (first: string, second?: string) => T {
  const known = new Map<string, T>();
  return (first, second = '') => remembered(known, `${first}/${second}`, () => compute(first, second));
}

function customType(definition: JsonObject | undefined, type: GroupVersionKind): ResourceType | undefined {
  const [spec = {}] = select(definition ?? {}, 'spec');
  const [names = {}] = select(spec, 'names');
  if (spec.group !== type.group || names.kind !== type.kind) return undefined;
  const version = select(spec, 'versions').find(({ name }) => name === type.version);
  return { ...type, resource: String(names.plural), namespaced: spec.scope !== 'Cluster', definition: version };
}

export async function readClusterFile(file: string | undefined): Promise<KubeObject[]> {
  if (file === undefined) return [];
  const { objects, problems } = await readClusterObjects(file).catch((error: Error) => {
    throw cannotRead(file, error);
  });
  if (problems.length) throw new Error(`the cluster objects are invalid\n${renderProblems(problems)}`);
  return objects;
}

export interface ClusterOptions {
  namespace?: string;
  readSecrets?: boolean;
  /** The Namespaces and definitions among the objects that are being judged. */
  brought?: readonly KubeObject[];
  /** Finds the others of a kind. They are held only once a policy has asked for it. */
  findBrought?: (read: ClusterRead) => Promise<KubeObject[]>;
}

/** An inventory for each kind, made when it is first asked for. */
function onDemand(make: (read: ClusterRead) => Promise<Inventory>): Inventory {
  const made = new Map<string, MaybePromise<Inventory>>();
  function of<T>(read: ClusterRead, ask: (inventory: Inventory) => MaybePromise<T>): MaybePromise<T> {
    const key = `${read.apiVersion} ${read.kind ?? read.resource}`;
    if (!made.has(key))
      made.set(
        key,
        make(read).then((inventory) => (made.set(key, inventory), inventory)),
      );
    const inventory = made.get(key)!;
    return inventory instanceof Promise ? inventory.then(ask) : ask(inventory);
  }
  return {
    kind: (read) => of(read, (each) => each.kind(read)),
    get: (read, name, namespace) => of(read, (each) => each.get(read, name, namespace)),
    list: (read, selection) => of(read, (each) => each.list(read, selection)),
    collection: (read) => of(read, (each) => each.collection(read)),
  };
}

/** Of two objects with one name, the later counts. */
export function knownCluster(stored: readonly KubeObject[], client?: ApiClient, options: ClusterOptions = {}): Cluster {
  const { namespace, readSecrets, brought = [], findBrought } = options;
  const objects = [...stored, ...brought];
  const unknownNamespaces = new Set<string>();
  const guesses = new Map<string, ResourceType>();
  const definitions = objects.filter(({ kind }) => kind === 'CustomResourceDefinition').reverse();

  // The namespace may be created together with the objects, so that its absence is no verdict on them.
  const nameOnly = (name: string): ReturnType<ClusterView['namespace']> => {
    unknownNamespaces.add(name);
    return noCluster.namespace(name);
  };
  const live: ClusterView | undefined = client && {
    namespace: perPair(async (name) => {
      const found = await client.get(NAMESPACES, name);
      return found ? withoutManagedFields(found) : nameOnly(name);
    }),
    definition: perPair((group, resource) =>
      group.includes('.') ? client.get(DEFINITIONS, `${resource}.${group}`) : undefined,
    ),
    openApi: perPair((group, version) => client.openApi(group, version)),
  };
  const view = objectsView(objects, live ?? { ...noCluster, namespace: nameOnly });

  async function servedAs(type: GroupVersionKind): Promise<Struct | undefined> {
    const definitions = await live?.openApi?.(type.group, type.version);
    return definitions && servedType(definitions as Definitions, type);
  }

  async function typeOf(apiVersion: string, kind: string): Promise<ResourceType> {
    const type = { ...groupVersion(apiVersion), kind };
    const builtIn = builtInResource(type.group, kind);
    if (builtIn) return { ...builtIn, ...type, served: await servedAs(type) };
    const defined = definitions.map((definition) => customType(definition, type)).find(Boolean);
    if (defined) return defined;

    const resources = (await client?.resources(type.group, type.version)) ?? [];
    const served = resources.find((each) => each.kind === kind && !each.name.includes('/'));
    if (served) {
      const custom = customType(await view.definition(type.group, served.name), type);
      return custom ?? { ...type, resource: served.name, namespaced: served.namespaced, served: await servedAs(type) };
    }
    const guess = { ...type, resource: guessPlural(kind), namespaced: !kind.startsWith('Cluster') };
    guesses.set(`${apiVersion} ${kind}`, guess);
    return guess;
  }

  const beneath = client && remembering(directInventory(client, { readSecrets }));
  const inventoryOf = (more: readonly KubeObject[]): Inventory =>
    filesInventory([...objects, ...more], { namespace, beneath });
  const inventory = findBrought ? onDemand((read) => findBrought(read).then(inventoryOf)) : inventoryOf([]);
  const including: Cluster['including'] = (more) => knownCluster([...stored, ...more], client, options);
  return {
    view,
    inventory,
    objects,
    stored,
    client,
    unknownNamespaces,
    guesses,
    including,
    typeOf: perPair(typeOf),
  };
}
