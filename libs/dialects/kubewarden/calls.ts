import type { JsonObject } from '@usher/json';
import type { WasmPolicy } from './resources.ts';

/** Modules by `sha256:<hex>`. */
export type WasmModules = ReadonlyMap<string, Uint8Array>;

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
}

/** The guest trapped, passed a limit or answered nonsense. This denies whatever `failurePolicy` says. */
export interface WasmFault {
  fault: string;
}

export type WasmAnswer = WasmVerdict | WasmFault;

/** Unique among both kinds, since neither a name nor a namespace can hold a slash. */
export function wasmPolicyId({ kind, metadata }: Pick<WasmPolicy, 'kind' | 'metadata'>): string {
  return kind === 'AdmissionPolicy' ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}
