import type { ClusterRead, Collection, Inventory, KubeObject, ObjectSelection, ServedKind } from '@usher/api';
import type { Review } from './review.ts';
import { answering, type Answerer, type Topic } from './topics.ts';

/**
 * The cluster's objects as one request sees them. Call it inside a step: a method whose answer is not in memory
 * throws a Suspension. When the objects cannot be known it throws LookupFailed, and never answers with nothing.
 */
export type ReviewInventory = {
  [Method in keyof Inventory]: (...question: Parameters<Inventory[Method]>) => Awaited<ReturnType<Inventory[Method]>>;
};

const keyOf = ({ apiVersion, kind, resource }: ClusterRead): string => JSON.stringify([apiVersion, kind, resource]);

const KIND: Topic<ClusterRead, ServedKind | undefined> = { name: "view of the cluster's kinds", key: keyOf };
const COLLECTION: Topic<ClusterRead, Collection | undefined> = { name: 'inventory', key: keyOf };
const OBJECT: Topic<[ClusterRead, string, string | undefined], KubeObject | undefined> = {
  name: "view of the cluster's objects",
  key: (question) => JSON.stringify(question),
};
const LIST: Topic<[ClusterRead, ObjectSelection | undefined], KubeObject[]> = {
  name: "view of the cluster's lists",
  key: (question) => JSON.stringify(question),
};

export function inventoryOf({ lookups, context }: Review): ReviewInventory {
  /** A cluster's Secrets are never listed, but those of a file are. */
  const noting = <Found extends { kind?: unknown } | undefined>(found: Found): Found => {
    if (found?.kind === 'Secret') context.onSecret?.();
    return found;
  };
  return {
    kind: (read) => lookups.ask(KIND, read),
    get: (read, name, namespace) => noting(lookups.ask(OBJECT, [read, name, namespace])),
    list(read, selection) {
      const found = lookups.ask(LIST, [read, selection]);
      noting(found[0]);
      return found;
    },
    collection: (read) => noting(lookups.ask(COLLECTION, read)),
  };
}

export function inventoryAnswerers(inventory: Inventory): Answerer[] {
  return [
    answering(KIND, (read) => inventory.kind(read)),
    answering(OBJECT, (question) => inventory.get(...question)),
    answering(LIST, (question) => inventory.list(...question)),
    answering(COLLECTION, (read) => inventory.collection(read)),
  ];
}
