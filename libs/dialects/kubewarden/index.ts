export * from './calls.ts';
export * from './resources.ts';
export type { CallWasm, WasmObserver, WasmOptions, WasmResult, WasmSample } from './ports.ts';
export { parseVerificationConfig, type SignerQuorum } from './verification.ts';
