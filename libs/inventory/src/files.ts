import { objectsView } from '@usher/api';
import type { ClusterRead, Collection, Inventory, KubeObject, ObjectIndex, ServedKind } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import { withoutManagedFields } from '@usher/kube';
import { BUILT_IN_RESOURCES, groupVersion, guessPlural, select } from '@usher/objects';
import { describeRead, isNamedBy } from './reads.ts';
import { inApiOrder, Store } from './store.ts';

export interface FilesOptions {
  /** Of objects that name none. */
  namespace?: string;
  /** The cluster that the objects are laid over. Without one, they are all that there is. */
  beneath?: Inventory;
}

/** A cluster that holds `objects`, such as those of `--cluster-objects`. Of two with one name, the later counts. */
export function filesInventory(objects: readonly KubeObject[], options: FilesOptions = {}): Inventory {
  const stores = new Map<string, Store>();

  function storeOf(read: ClusterRead): Store | undefined {
    const known = stores.get(describeRead(read));
    if (known) return known;
    const served = namesOf(read, objects);
    if (!served) return undefined;
    const store = new Store(served);
    for (const object of objects) {
      if (object.apiVersion === served.apiVersion && object.kind === served.kind && object.metadata?.name) {
        store.set(asServed(object, served, options.namespace ?? 'default'));
      }
    }
    stores.set(describeRead(read), store);
    return store;
  }

  function required(read: ClusterRead): Store {
    const store = storeOf(read);
    if (store) return store;
    throw new Error(`${describeRead(read)} is not known: give its CustomResourceDefinition in --cluster-objects`);
  }

  const files: Inventory = {
    kind: (read) => storeOf(read)?.served,
    get: (read, name, namespace) => required(read).get(name, namespace),
    list: (read, selection) => required(read).list(selection),
    collection: (read) => storeOf(read)?.collection,
  };
  return options.beneath ? laidOver(options.beneath, storeOf) : files;
}

function laidOver(beneath: Inventory, storeOf: (read: ClusterRead) => Store | undefined): Inventory {
  /** The files may define a kind that the cluster does not have yet. */
  async function below<T>(read: ClusterRead, ask: () => MaybePromise<T>): Promise<T | undefined> {
    return (await beneath.kind(read)) && ask();
  }
  const filled = (read: ClusterRead): Store | undefined => (storeOf(read)?.size ? storeOf(read) : undefined);

  return {
    kind: (read) => storeOf(read)?.served ?? beneath.kind(read),
    get(read, name, namespace) {
      const store = filled(read);
      if (!store) return beneath.get(read, name, namespace);
      return store.get(name, namespace) ?? below(read, () => beneath.get(read, name, namespace));
    },
    list(read, selection) {
      const store = filled(read);
      if (!store) return beneath.list(read, selection);
      return below(read, () => beneath.list(read, selection)).then((stored = []) => {
        const others = stored.filter(({ metadata }) => !store.get(metadata.name, metadata.namespace));
        return [...others, ...store.list(selection)].sort(inApiOrder);
      });
    },
    collection(read) {
      const above = filled(read)?.collection;
      if (!above) return beneath.collection(read);
      return below(read, () => beneath.collection(read)).then((stored): Collection => ({
        ...above,
        objects: merged(stored?.objects ?? new Map(), above.objects),
      }));
    },
  };
}

function merged(below: ObjectIndex, above: ObjectIndex): ObjectIndex {
  const all = new Map(below);
  for (const [namespace, names] of above) all.set(namespace, new Map([...(below.get(namespace) ?? []), ...names]));
  return all;
}

/** From the built-in kinds, else from a CRD among the objects, else from an object of that kind. */
function namesOf(read: ClusterRead, objects: readonly KubeObject[]): ServedKind | undefined {
  const { apiVersion } = read;
  const { group } = groupVersion(apiVersion);
  const defined = objects
    .filter(({ kind }) => kind === 'CustomResourceDefinition')
    .flatMap((definition) => select(definition, 'spec'))
    .filter((spec) => spec['group'] === group)
    .flatMap((spec) =>
      select(spec, 'names').map(({ kind, plural }) => ({
        kind: String(kind),
        resource: String(plural),
        namespaced: spec['scope'] !== 'Cluster',
      })),
    );
  const guessed = objects
    .filter((object) => object.apiVersion === apiVersion)
    .map(({ kind, metadata }) => ({ kind, resource: guessPlural(kind), namespaced: Boolean(metadata?.namespace) }))
    .sort((a, b) => Number(b.namespaced) - Number(a.namespaced));
  const found = [...BUILT_IN_RESOURCES.filter((each) => each.group === group), ...defined, ...guessed].find((each) =>
    isNamedBy(read, each),
  );
  return found && { apiVersion, kind: found.kind, resource: found.resource, namespaced: found.namespaced };
}

function asServed(object: KubeObject, { namespaced }: ServedKind, defaultNamespace: string): KubeObject {
  const isNamespace = object.apiVersion === 'v1' && object.kind === 'Namespace';
  // The view adds the name label that a server gives each namespace.
  const complete = isNamespace ? (objectsView([object]).namespace(object.metadata.name) as KubeObject) : object;
  const { namespace, ...metadata } = withoutManagedFields(complete).metadata;
  return {
    ...complete,
    metadata: namespaced ? { ...metadata, namespace: namespace || defaultNamespace } : metadata,
  } as KubeObject;
}
