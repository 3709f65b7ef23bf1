import type { ApiClient } from './api-client.ts';
import { startInformer, type Informer } from './informer.ts';
import type { ClusterView, GroupVersionResource, KubeObject } from '@usher/api';
import { withTimeout } from '@usher/basics';

export const NAMESPACES: GroupVersionResource = { group: '', version: 'v1', resource: 'namespaces' };
export const DEFINITIONS: GroupVersionResource = {
  group: 'apiextensions.k8s.io',
  version: 'v1',
  resource: 'customresourcedefinitions',
};

/** Half of a webhook's default timeout, so that the caller hears the cause. */
const LIVE_READ_MS = 5000;
/** Callers choose the names, so the memory of misses is bounded. */
const MAX_REMEMBERED_MISSES = 1024;

/** An upgrade of the cluster shows in its schemas after this long. */
const SCHEMA_AGE_MS = 60_000;
const MAX_REMEMBERED_SCHEMAS = 64;

export interface LiveView extends ClusterView {
  stop(): Promise<void>;
}

/**
 * Watches namespaces from now on, and CRDs from the first question about one. What a watch has not yet shown is read
 * live, and a read that fails rejects: it is never taken for an object that does not exist.
 */
export function liveView(client: ApiClient, onError?: (error: Error) => void): LiveView {
  const options = { onError, transform: withoutManagedFields };
  const namespaces = startInformer(client, NAMESPACES, options);
  let definitions: Informer | undefined;
  // Built-in resources have no CRD, and must not cost a read on every request.
  const notCustom = new Set<string>();

  async function read(resource: GroupVersionResource, name: string): Promise<KubeObject | undefined> {
    const found = await withTimeout(LIVE_READ_MS, undefined, (signal) => client.get(resource, name, { signal }));
    return found && withoutManagedFields(found);
  }

  async function readDefinition(name: string): Promise<KubeObject | undefined> {
    const found = await read(DEFINITIONS, name);
    if (notCustom.size >= MAX_REMEMBERED_MISSES) notCustom.clear();
    if (!found) notCustom.add(name);
    return found;
  }

  const schemas = new Map<string, { answer: ReturnType<ApiClient['openApi']>; until: number }>();

  function openApi(group: string, version: string): ReturnType<ApiClient['openApi']> {
    const key = `${group}/${version}`;
    const known = schemas.get(key);
    if (known && performance.now() < known.until) return known.answer;
    if (schemas.size >= MAX_REMEMBERED_SCHEMAS) schemas.clear();
    const answer = withTimeout(LIVE_READ_MS, undefined, (signal) => client.openApi(group, version, { signal }));
    schemas.set(key, { answer, until: performance.now() + SCHEMA_AGE_MS });
    answer.catch(() => schemas.delete(key));
    return answer;
  }

  return {
    openApi,
    namespace: (name) => namespaces.get(name) ?? read(NAMESPACES, name),
    definition(group, resource) {
      // A CRD's group must have a dot.
      if (!group.includes('.')) return undefined;
      definitions ??= startInformer(client, DEFINITIONS, options);
      const name = `${resource}.${group}`;
      const following = definitions.synced && !definitions.failure;
      return definitions.get(name) ?? (following && notCustom.has(name) ? undefined : readDefinition(name));
    },
    async stop() {
      await Promise.all([namespaces.stop(), definitions?.stop()]);
    },
  };
}

/** Often the larger part of an object, and kube-apiserver leaves it out of `namespaceObject` too. */
export function withoutManagedFields(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata as KubeObject['metadata'] & { managedFields?: unknown };
  return { ...object, metadata } as KubeObject;
}
