import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '@usher/api';
import { isNotFound, startInformer, type ApiClient, type Informer } from '@usher/kube';

/** How soon a kind that is not served is looked for again. A new CRD's policy fails until then. */
const REDISCOVERY_MS = 2000;

export interface KindName {
  readonly group: string;
  /** The first that the cluster serves is used. */
  readonly versions: readonly string[];
  readonly kind: string;
}

export type Contents =
  /** Nothing is known yet. */
  | { readonly state: 'waiting' }
  | { readonly state: 'unserved' }
  | { readonly state: 'listed'; readonly namespaced: boolean; readonly objects: KubeObject[] };

/** Every object of one kind. While the server is away, it keeps what it last saw. */
export interface Collection {
  contents(): Contents;
  /** Why the contents are missing or may be out of date. */
  readonly failure: Error | undefined;
  /** Known even if the objects may not be listed. */
  readonly served: { readonly resource: string; readonly namespaced: boolean } | undefined;
  stop(): Promise<void>;
}

export interface CollectionOptions {
  transform(object: KubeObject): KubeObject;
  /** Called for a change of the contents or of the failure. */
  onChange(): void;
}

/** Finds the kind by discovery, and again whenever it goes away, as when a CRD is deleted or a cluster is upgraded. */
export function followKind(client: ApiClient, name: KindName, { transform, onChange }: CollectionOptions): Collection {
  const stopping = new AbortController();
  const { signal } = stopping;
  let current: { informer: Informer; resource: string; namespaced: boolean } | undefined;
  let settled: Contents = { state: 'waiting' };
  let discoveryFailure: Error | undefined;

  function contents(): Contents {
    if (!current?.informer.synced) return settled;
    return { state: 'listed', namespaced: current.namespaced, objects: current.informer.list() };
  }

  async function discover(): Promise<void> {
    const { group, versions, kind } = name;
    for (const version of versions) {
      const resources = await client.resources(group, version, { signal });
      const found = resources.find((each) => each.kind === kind && !each.name.includes('/'));
      if (!found || signal.aborted) continue;
      const options = { transform, onChange, onError: onChange };
      const informer = startInformer(client, { group, version, resource: found.name }, options);
      current = { informer, resource: found.name, namespaced: found.namespaced };
      return;
    }
    settled = { state: 'unserved' };
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      if (isNotFound(current?.informer.failure)) {
        discoveryFailure = current?.informer.failure;
        settled = contents();
        await current?.informer.stop();
        current = undefined;
      }
      if (!current) {
        const before = [settled.state, discoveryFailure?.message].join();
        discoveryFailure = await discover().then(
          () => undefined,
          (error: Error) => error,
        );
        if (before !== [settled.state, discoveryFailure?.message].join()) onChange();
      }
      await sleep(REDISCOVERY_MS, undefined, { signal }).catch(() => {});
    }
    await current?.informer.stop();
  }

  const running = run();
  return {
    contents,
    get served() {
      return current;
    },
    get failure() {
      return current ? current.informer.failure : discoveryFailure;
    },
    stop() {
      stopping.abort();
      return running;
    },
  };
}
