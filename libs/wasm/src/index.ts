export {
  wasmPolicyId,
  type WasmAnswer,
  type WasmCall,
  type WasmFault,
  type WasmModules,
  type WasmVerdict,
} from '@usher/dialects/kubewarden';
export { clusterReader } from './cluster/reader.ts';
export { createWasmLoader, type ModuleSettings } from './loader.ts';
export { DEFAULT_MAX_QUEUED, SandboxUnavailableError } from './pool.ts';
export { createWasmRunner, type LoadedPolicies, type WasmRunner } from './runner.ts';
