import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type ApiClient, type ListOptions, type WatchEvent } from './api-client.ts';
import type { GroupVersionResource, KubeObject } from '@usher/api';

const FIRST_RETRY_MS = 100;
/** Short, because the copy is stale until the next try. */
const LONGEST_RETRY_MS = 5000;

export interface InformerOptions extends Omit<ListOptions, 'signal'> {
  /** Applied to each object before it is kept. */
  transform?(object: KubeObject): KubeObject;
  /** Called after each list and each change. */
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
  const stopping = new AbortController();
  const { signal } = stopping;
  let objects: Map<string, KubeObject> | undefined;
  let failure: Error | undefined;
  let resourceVersion = '';

  /** Builds aside, so that a list that fails on a later page changes nothing. */
  async function relist(): Promise<void> {
    const listed = new Map<string, KubeObject>();
    for await (const page of client.pages(resource, { ...selection, signal })) {
      for (const item of page.items) listed.set(keyOf(item.metadata.name, item.metadata.namespace), transform(item));
      resourceVersion = page.resourceVersion;
    }
    objects = listed;
    failure = undefined;
    onChange?.();
  }

  function apply({ type, object }: WatchEvent): void {
    resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
    if (type === 'BOOKMARK') return;
    const key = keyOf(object.metadata.name, object.metadata.namespace);
    if (type === 'DELETED') objects?.delete(key);
    else objects?.set(key, transform(object));
    onChange?.();
  }

  /** Any failure leads to a new list: a server that comes back may have been restored to an older state. */
  async function run(): Promise<void> {
    let delay = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const started = Date.now();
      try {
        await relist();
        for (;;) {
          await client.watch(resource, { ...selection, signal, resourceVersion }, apply);
          await sleep(FIRST_RETRY_MS, undefined, { signal });
        }
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof ApiError && error.code === 410)) {
          failure = error as Error;
          onError?.(failure);
        }
      }
      delay = Date.now() - started > LONGEST_RETRY_MS ? FIRST_RETRY_MS : Math.min(delay * 2, LONGEST_RETRY_MS);
      await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    get synced() {
      return objects !== undefined;
    },
    get failure() {
      return failure;
    },
    get: (name, namespace) => objects?.get(keyOf(name, namespace)),
    list: () => [...(objects?.values() ?? [])],
    stop() {
      stopping.abort();
      return running;
    },
  };
}

function keyOf(name: string, namespace: string | undefined): string {
  return namespace ? `${namespace}/${name}` : name;
}
