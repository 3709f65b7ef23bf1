import { stringifyJson, type Json } from '@usher/json';
import type { GroupVersionResource, KubeObject, SubjectAccessReviewSpec } from '@usher/api';
import type { ApiClient } from '@usher/kube';
import { MAX_HOST_REPLY_BYTES, MIB } from '../limits.ts';

export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ServedKind {
  plural: string;
  namespaced: boolean;
  get(name: string, namespace: string | undefined): Promise<KubeObject | undefined>;
  list(selection: Selection): Promise<KubeObject[]>;
}

/** What context-aware policies read from. */
export interface ClusterReader {
  /** Undefined when the cluster has no such kind. */
  kind(kind: Kind): Promise<ServedKind | undefined>;
  /** Gives the status of a SubjectAccessReview. */
  authorize(spec: SubjectAccessReviewSpec): Promise<Json>;
}

const ACCESS_REVIEWS = { group: 'authorization.k8s.io', version: 'v1', resource: 'subjectaccessreviews' };

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function liveClusterReader(client: ApiClient): ClusterReader {
  // Only kinds that policies name get here, and a kind keeps its plural and its scope.
  const discovered = new Map<string, ServedKind>();

  async function discover({ apiVersion, kind }: Kind): Promise<ServedKind | undefined> {
    const { group, version } = splitApiVersion(apiVersion);
    const found = (await client.resources(group, version)).find(
      (each) => each.kind === kind && !each.name.includes('/'),
    );
    if (!found) return undefined;
    const resource = { group, version, resource: found.name };
    return {
      plural: found.name,
      namespaced: found.namespaced,
      get: (name, namespace) => client.get(resource, name, { namespace }),
      list: (selection) => listWithinLimit(client, resource, selection),
    };
  }

  return {
    async kind(kind) {
      const key = `${kind.apiVersion}/${kind.kind}`;
      const served = discovered.get(key) ?? (await discover(kind));
      if (served) discovered.set(key, served);
      return served;
    },
    async authorize(spec) {
      const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
      return (await client.create(ACCESS_REVIEWS, review))['status'] ?? null;
    },
  };
}

async function listWithinLimit(
  client: ApiClient,
  resource: GroupVersionResource,
  selection: Selection,
): Promise<KubeObject[]> {
  const objects: KubeObject[] = [];
  let size = 0;
  for await (const { items } of client.pages(resource, selection)) {
    size += stringifyJson(items).length;
    if (size > MAX_HOST_REPLY_BYTES) {
      throw new Error(`the list of ${resource.resource} is over the limit of ${MAX_HOST_REPLY_BYTES / MIB} MiB`);
    }
    for (const item of items) objects.push(item);
  }
  return objects;
}
