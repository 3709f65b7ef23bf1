import type { MaybePromise } from '@usher/basics';
import type { KubeObject, LabelSelector } from './types.ts';

/** A kind that a policy looks up, named by its kind (`Ingress`) or by its plural (`ingresses`). */
export type ClusterRead =
  { apiVersion: string; kind: string; resource?: never } | { apiVersion: string; resource: string; kind?: never };

/** A kind as the cluster serves it. */
export interface ServedKind {
  readonly apiVersion: string;
  readonly kind: string;
  /** The plural. */
  readonly resource: string;
  readonly namespaced: boolean;
}

/** Objects by namespace, then by name. Cluster-scoped ones are under the namespace `''`. No inner map is empty. */
export type ObjectIndex = ReadonlyMap<string, ReadonlyMap<string, KubeObject>>;

/**
 * Every object of one kind. The index is the inventory's own, and may change whenever its reader yields. After a change
 * the inventory gives another Collection, so one can be the key of a WeakMap that caches what is derived from it.
 */
export interface Collection extends ServedKind {
  readonly objects: ObjectIndex;
}

export interface ObjectSelection {
  /** Absent or empty for every namespace. A cluster-scoped kind has nothing in any namespace. */
  namespace?: string;
  labels?: LabelSelector;
}

/**
 * The objects that policies look up. They have no `managedFields`, and are shared: never change one.
 *
 * A kind among the loaded policies' reads is answered from memory, and then the answer is no promise. Any other kind,
 * such as one that an expression computes, is read from the server each time.
 *
 * When the objects cannot be known (not synced, forbidden, past the cap), a method throws or rejects. It never
 * answers with nothing instead.
 */
export interface Inventory {
  /** Undefined when the cluster does not serve it. */
  kind(read: ClusterRead): MaybePromise<ServedKind | undefined>;
  /** Undefined when there is no such object. Fails when there is no such kind. */
  get(read: ClusterRead, name: string, namespace?: string): MaybePromise<KubeObject | undefined>;
  /** In the API's order: by namespace, then by name. Fails when there is no such kind. */
  list(read: ClusterRead, selection?: ObjectSelection): MaybePromise<KubeObject[]>;
  /** A whole kind, with nothing copied, in no particular order. Undefined when the cluster does not serve it. */
  collection(read: ClusterRead): MaybePromise<Collection | undefined>;
}
