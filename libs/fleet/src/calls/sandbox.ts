import { defineCall, type Bus } from '@usher/bus';
import type { CallWasm, WasmAnswer, WasmCall } from '@usher/dialects/kubewarden';
import { traced } from '@usher/service';
import { callVersion } from './routing.ts';

export interface SandboxRequest extends WasmCall {
  /** The configuration version that names the policy. */
  readonly version: string;
}

/** From an evaluator to any one sandbox. */
export const SANDBOX_CALL = defineCall<SandboxRequest, WasmAnswer>('usher.sandbox.validate');

/** Runs the Wasm policies of one configuration version in any sandbox. */
export function wasmPort(bus: Bus, version: string): CallWasm {
  return (call, { signal }) =>
    traced('Wasm policy', { attributes: { 'usher.policy': call.policy } }, (headers) =>
      callVersion(bus, SANDBOX_CALL, { ...call, version }, { timeoutMs: call.timeoutMs, signal, headers }),
    );
}
