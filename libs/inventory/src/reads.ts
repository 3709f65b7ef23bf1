import type { ClusterRead, GroupVersionResource, KubeObject, ServedKind } from '@usher/api';
import { stringifyJson } from '@usher/json';
import { groupVersion } from '@usher/objects';

export const MIB = 1024 * 1024;

/** Also a key: a kind starts with a capital, and a plural never does. */
export function describeRead({ apiVersion, kind, resource }: ClusterRead | ServedKind): string {
  return `${apiVersion} ${kind ?? resource}`;
}

export function isNamedBy(read: ClusterRead, { kind, resource }: { kind: string; resource: string }): boolean {
  return read.kind === undefined ? read.resource === resource : read.kind === kind;
}

export function isSecret(read: ClusterRead | ServedKind): boolean {
  return read.apiVersion === 'v1' && (read.kind === 'Secret' || read.resource === 'secrets');
}

export function resourceOf({ apiVersion, resource }: ServedKind): GroupVersionResource {
  return { ...groupVersion(apiVersion), resource };
}

export function notServed(read: ClusterRead): Error {
  return new Error(`the cluster does not serve ${describeRead(read)}`);
}

/** What the caps count. */
export function jsonSize(object: KubeObject | undefined): number {
  return object ? Buffer.byteLength(stringifyJson(object)) : 0;
}
