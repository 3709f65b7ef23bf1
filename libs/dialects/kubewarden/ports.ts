import type { HookDescription, ReviewContext } from '@usher/admission';
import type { WasmAnswer, WasmCall } from './calls.ts';

/**
 * Runs a Wasm policy of the engine's own configuration. A guest's failure is an answer. A rejection means that no
 * guest answered (no sandbox, a full queue, the time ran out), and follows the policy's `failurePolicy`.
 */
export type CallWasm = (call: WasmCall, context: ReviewContext) => Promise<WasmAnswer>;

/** How one call ended. In monitor mode, `mutated`, `denied` and `fault` say what would have happened. */
export type WasmResult = 'allowed' | 'mutated' | 'denied' | 'fault' | 'failed-open' | 'failed-closed' | 'canceled';

export interface WasmSample {
  readonly result: WasmResult;
  readonly uid: string;
  readonly seconds: number;
  /** Why it denied or failed. A guest's words are left out for a Secret. */
  readonly message?: string | undefined;
}

/** Called once per policy while compiling. */
export type WasmObserver = (hook: HookDescription, mode: 'protect' | 'monitor') => (sample: WasmSample) => void;

export interface WasmOptions {
  /** Without one, every call fails. */
  readonly callWasm?: CallWasm;
  readonly observeWasm?: WasmObserver;
}
