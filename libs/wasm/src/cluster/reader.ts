import type { Inventory, SubjectAccessReviewSpec } from '@usher/api';
import type { Json } from '@usher/json';
import type { ApiClient } from '@usher/kube';

export interface Kind {
  apiVersion: string;
  kind: string;
}

/** What context-aware policies read from. */
export interface ClusterReader {
  readonly inventory: Inventory;
  /** For a guest that sets `disable_cache`. The default is `inventory`. */
  readonly uncached?: Inventory | undefined;
  /** Gives the status of a SubjectAccessReview. */
  authorize(spec: SubjectAccessReviewSpec): Promise<Json>;
}

const ACCESS_REVIEWS = { group: 'authorization.k8s.io', version: 'v1', resource: 'subjectaccessreviews' };

export function clusterReader(inventory: Inventory, client?: ApiClient, uncached?: Inventory): ClusterReader {
  return {
    inventory,
    uncached,
    async authorize(spec) {
      if (!client) throw new Error('can_i needs a real cluster');
      const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec };
      return (await client.create(ACCESS_REVIEWS, review))['status'] ?? null;
    },
  };
}
