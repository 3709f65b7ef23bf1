import type { Exemptions } from './exemptions.ts';

export const DEFAULT_NAME = 'usher';

export const DEFAULT_NAMESPACE = 'usher-system';

export const auditLeaseName = (registration: string): string => `${registration}-auditor`;

/** A URL has no route and no final slash. */
export type Endpoint = { url: string } | { service: { name: string; namespace: string; port: number } };

/** Who Usher is to the cluster. */
export type Identity = { kind: 'User'; name: string } | { kind: 'ServiceAccount'; name: string; namespace: string };

/** The Usher that a cluster is to call. */
export interface Target<E extends Endpoint = Endpoint> {
  /** Of the printed objects. */
  readonly name: string;
  readonly endpoint: E;
  /** Base64 of PEM certificates. */
  readonly caBundle?: string | undefined;
  readonly exemptions: Exemptions;
}

/** The documents of each file, by its relative path. */
export type Files = Record<string, object[]>;

export function usernameOf(identity: Identity): string {
  return identity.kind === 'User' ? identity.name : `system:serviceaccount:${identity.namespace}:${identity.name}`;
}
