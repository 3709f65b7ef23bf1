import type { GroupVersionResource, KubeObject } from '@usher/api';
import type { ApiClient, ListOptions } from './api-client.ts';
import { follow, type Follower } from './follow.ts';

export interface InformerOptions extends Omit<ListOptions, 'signal'> {
  /** Applied to each object before it is kept. */
  transform?(object: KubeObject): KubeObject;
  /** Called after each list and each change, and when a failure is over. */
  onChange?(): void;
  /** Called for each failed list or watch. The informer goes on trying. */
  onError?(error: Error): void;
}

/** A copy of a collection, kept up to date. While the server is away it keeps what it last saw. */
export interface Informer {
  /** False until the first whole list has arrived: until then, empty does not mean that there is nothing. */
  readonly synced: boolean;
  /** Why the copy may be out of date, or undefined while it follows the server. */
  readonly failure: Error | undefined;
  get(name: string, namespace?: string): KubeObject | undefined;
  list(): KubeObject[];
  stop(): Promise<void>;
}

export function startInformer(
  client: ApiClient,
  resource: GroupVersionResource,
  options: InformerOptions = {},
): Informer {
  const { transform = (object) => object, onChange, onError, ...selection } = options;
  let objects: Map<string, KubeObject> | undefined;

  const follower: Follower = {
    // Builds aside, so that a list that fails on a later page changes nothing.
    async list(pages) {
      const listed = new Map<string, KubeObject>();
      for await (const { items } of pages) {
        for (const item of items) listed.set(keyOf(item.metadata.name, item.metadata.namespace), transform(item));
      }
      objects = listed;
      onChange?.();
    },
    change({ type, object }) {
      const key = keyOf(object.metadata.name, object.metadata.namespace);
      if (type === 'DELETED') objects?.delete(key);
      else objects?.set(key, transform(object));
      onChange?.();
    },
    failed: onError,
    recovered: onChange,
  };

  const following = follow(client, resource, follower, selection);
  return {
    get synced() {
      return objects !== undefined;
    },
    get failure() {
      return following.failure;
    },
    get: (name, namespace) => objects?.get(keyOf(name, namespace)),
    list: () => [...(objects?.values() ?? [])],
    stop: following.stop,
  };
}

function keyOf(name: string, namespace: string | undefined): string {
  return namespace ? `${namespace}/${name}` : name;
}
