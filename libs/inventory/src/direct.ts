import { formatSelector, isValidLabelRequirement, requirementsOf } from '@usher/api';
import type { ClusterRead, Collection, Inventory, KubeObject, ObjectSelection, ServedKind } from '@usher/api';
import { remembered, withTimeout, type MaybePromise } from '@usher/basics';
import { canBeName, withoutManagedFields, type ApiClient } from '@usher/kube';
import { groupVersion } from '@usher/objects';
import { describeRead, isNamedBy, isSecret, jsonSize, MIB, notServed, resourceOf } from './reads.ts';
import { Store } from './store.ts';

/** Each request in flight may hold such a list. */
const MAX_LIST_BYTES = 32 * MIB;
/** kube-apiserver waits no longer for a webhook, so retries past this serve nobody. */
const LONGEST_READ_MS = 30_000;

export const SECRETS_NEED_FLAG = 'Secrets are read only with --read-secrets';

export interface DirectOptions {
  /** Lets a Secret be read by name. They are never listed. */
  readSecrets?: boolean;
}

/** Asks the server each time. Only what a kind is called is remembered. */
export function directInventory(client: ApiClient, { readSecrets }: DirectOptions = {}): Inventory {
  // Only kinds that the server has get in, so requests cannot make it grow.
  const discovered = new Map<string, ServedKind>();
  const bounded = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
    withTimeout(LONGEST_READ_MS, undefined, work);

  function kind(read: ClusterRead): MaybePromise<ServedKind | undefined> {
    return discovered.get(describeRead(read)) ?? discover(read);
  }

  async function discover(read: ClusterRead): Promise<ServedKind | undefined> {
    const served = await bounded((signal) => discoverKind(client, read, signal));
    if (served) discovered.set(describeRead(read), served);
    return served;
  }

  async function required(read: ClusterRead): Promise<ServedKind> {
    return (await kind(read)) ?? Promise.reject(notServed(read));
  }

  async function readAll(served: ServedKind, { namespace, labels }: ObjectSelection): Promise<KubeObject[]> {
    if (isSecret(served)) throw new Error('Secrets are never listed: read one by its name');
    // A value with a comma in it would be read as two requirements.
    if (!requirementsOf(labels).every(isValidLabelRequirement)) throw new Error('the label selector is not valid');
    if (namespace && !served.namespaced) return [];
    return bounded(async (signal) => {
      const objects: KubeObject[] = [];
      let bytes = 0;
      const options = { namespace, labelSelector: formatSelector(labels), signal };
      for await (const { items } of client.pages(resourceOf(served), options)) {
        for (const object of items.map(withoutManagedFields)) {
          objects.push(object);
          bytes += jsonSize(object);
        }
        if (bytes > MAX_LIST_BYTES) {
          throw new Error(`the list of ${served.resource} is over the limit of ${MAX_LIST_BYTES / MIB} MiB`);
        }
      }
      return objects;
    });
  }

  return {
    kind,
    async get(read, name, namespace) {
      if (isSecret(read) && !readSecrets) throw new Error(SECRETS_NEED_FLAG);
      const served = await required(read);
      // As in memory, where nothing is found under a name that no object can have.
      const path = served.namespaced ? [namespace ?? '', name] : [name];
      if (!path.every(canBeName)) return undefined;
      const options = { namespace: served.namespaced ? namespace : undefined };
      const found = await bounded((signal) => client.get(resourceOf(served), name, { ...options, signal }));
      return found && withoutManagedFields(found);
    },
    list: async (read, selection = {}) => readAll(await required(read), selection),
    async collection(read): Promise<Collection | undefined> {
      const served = await kind(read);
      if (!served) return undefined;
      const store = new Store(served);
      for (const object of await readAll(served, {})) store.set(object);
      return store.collection;
    },
  };
}

export async function discoverKind(
  client: ApiClient,
  read: ClusterRead,
  signal: AbortSignal,
): Promise<ServedKind | undefined> {
  const { group, version } = groupVersion(read.apiVersion);
  const found = (await client.resources(group, version, { signal })).find(
    ({ name, kind }) => !name.includes('/') && isNamedBy(read, { kind, resource: name }),
  );
  return found && { apiVersion: read.apiVersion, kind: found.kind, resource: found.name, namespaced: found.namespaced };
}

/** For a command, which would otherwise ask the same of the server for each object that it judges. */
export function remembering(inventory: Inventory): Inventory {
  const answers = new Map<string, unknown>();
  const once =
    <A extends unknown[], T>(method: string, ask: (...question: A) => T) =>
    (...question: A): T =>
      remembered(answers, JSON.stringify([method, question]), () => ask(...question)) as T;
  return {
    kind: once('kind', inventory.kind),
    get: once('get', inventory.get),
    list: once('list', inventory.list),
    collection: once('collection', inventory.collection),
  };
}
