import type { WasmAnswer, WasmCall } from '@usher/wasm';

/**
 * Runs a Wasm policy of the engine's own configuration. A guest's failure is an answer. A rejection means that no
 * guest answered (no sandbox, a full queue, the time ran out), and follows the policy's `failurePolicy`.
 */
export type CallWasm = (call: WasmCall) => Promise<WasmAnswer>;
