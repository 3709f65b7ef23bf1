import { defineCall } from '@usher/bus';
import type { WasmAnswer, WasmCall } from '@usher/dialects/kubewarden';

export interface SandboxRequest extends WasmCall {
  /** The configuration version that names the policy. */
  readonly version: string;
}

/** From an evaluator to any one sandbox. */
export const SANDBOX_CALL = defineCall<SandboxRequest, WasmAnswer>('usher.sandbox.validate');
