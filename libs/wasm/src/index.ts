export {
  wasmPolicyId,
  type WasmAnswer,
  type WasmCall,
  type WasmFault,
  type WasmModules,
  type WasmVerdict,
} from '@usher/dialects/kubewarden';
export { clusterReader, liveClusterReader, objectsClusterReader, type ClusterReader } from './cluster/reader.ts';
export {
  createWasmLoader,
  type LoaderOptions,
  type ModuleSettings,
  type ResolvedModules,
  type WasmLoader,
} from './loader.ts';
export { DEFAULT_MAX_QUEUED, SandboxUnavailableError, type PoolOptions } from './pool.ts';
export type { GuestLog } from './protocol.ts';
export { createWasmRunner, type LoadedPolicies, type RunnerOptions, type WasmRunner } from './runner.ts';
