import type { StatusCause } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type { Resource } from '@usher/manifests';

/** Modules by `sha256:<hex>`. */
export type WasmModules = ReadonlyMap<string, Uint8Array>;

export type OutsideOperation =
  | 'oci/v1/verify'
  | 'oci/v2/verify'
  | 'oci/v1/manifest_digest'
  | 'oci/v1/oci_manifest'
  | 'oci/v1/oci_manifest_config'
  | 'net/v1/dns_lookup_host';

/** A guest's call that leaves the cluster. */
export interface HostCall {
  operation: OutsideOperation;
  payload: string;
}

export interface HostReply extends HostCall {
  ok: boolean;
  /** JSON, or the error. */
  text: string;
}

/** One evaluation of one policy. */
export interface WasmCall {
  /** As `wasmPolicyId` gives it. */
  policy: string;
  /** The AdmissionRequest as JSON text, which reaches the guest unparsed. */
  request: string;
  /** How long the caller waits, the queue included. */
  timeoutMs: number;
  /** The request holds a Secret, so nothing that the guest prints is kept. */
  confidential?: boolean;
  /** To what earlier runs have needed. A caller that gives no list gets no `needs`, and the guest's calls fail. */
  replies?: HostReply[];
}

/** What a guest decided, in one form for all four execution modes. */
export interface WasmVerdict {
  accepted: boolean;
  message?: string;
  code?: number;
  /** The whole object as the guest wants it. */
  mutatedObject?: JsonObject;
  /** The same as the text of a JSON Patch, from a policy in `opa` mode. */
  patch?: string;
  warnings?: string[];
  auditAnnotations?: Record<string, string>;
  /** Of a group: the members that refused. */
  causes?: StatusCause[];
  /** Why this may not be the guest's own verdict: it was stopped, or the cluster gave it no answer. */
  doubt?: string;
}

/** The guest trapped, passed a limit or answered nonsense. This denies whatever `failurePolicy` says. */
export interface WasmFault {
  fault: string;
  doubt?: WasmVerdict['doubt'];
}

/** The run came to no verdict. Make these calls, and run the guest again with their replies. */
export interface WasmNeeds {
  needs: HostCall[];
}

export type WasmAnswer = WasmVerdict | WasmFault | WasmNeeds;

/** Unique among cluster-wide and namespaced policies, since neither a name nor a namespace can hold a slash. */
export function wasmPolicyId({ kind, metadata }: Pick<Resource, 'kind' | 'metadata'>): string {
  return kind.startsWith('Cluster') ? metadata.name : `${metadata.namespace}/${metadata.name}`;
}
