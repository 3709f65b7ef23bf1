// The messages between the pool and its worker threads.
import type { MessagePort } from 'node:worker_threads';
import type { HostReply, WasmAnswer } from '@usher/dialects/kubewarden';
import type { CompiledModule } from './module/compile.ts';

/** `settings` and `request` are JSON text. */
export type Task =
  | { type: 'check'; settings: string }
  | {
      type: 'validate';
      settings: string;
      request: string;
      confidential: boolean;
      contextAware: boolean;
      replies?: HostReply[] | undefined;
    };

export interface Refusal {
  field: 'module' | 'settings';
  message: string;
}

export interface CheckAnswer {
  refusal?: Refusal;
}

export interface GuestLog {
  level: 'debug' | 'info' | 'warn' | 'error';
  message: string;
}

/** What a guest wants of the cluster. Only the main thread holds a client and knows what the policy may read. */
export type ClusterQuestion =
  { type: 'call'; operation: string; payload: string } | { type: 'inventory'; mode: 'opa' | 'gatekeeper' };

export type ClusterReply = { json: string } | { error: string };

export interface WorkerSetup {
  /** A guest's calls are synchronous, so its thread sleeps on `replied` until a ClusterReply is in `replies`. */
  replies: MessagePort;
  replied: Int32Array;
}

export type ToWorker =
  /** `compiled` comes only the first time that a worker meets a digest. */
  { type: 'run'; digest: string; compiled?: CompiledModule; task: Task } | { type: 'forget'; digest: string };

export type FromWorker =
  | { type: 'ready' }
  | { type: 'ask'; question: ClusterQuestion }
  | { type: 'done'; answer: WasmAnswer | CheckAnswer; logs: GuestLog[] };

/** A guest hears of an absent object by an error, but unlike other errors it is the cluster's answer. */
export class NotFound extends Error {}
