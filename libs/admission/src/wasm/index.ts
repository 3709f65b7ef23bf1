export type { CallWasm, WasmObserver, WasmOptions, WasmResult, WasmSample } from './ports.ts';
export { compileWasmStages } from './stages.ts';
