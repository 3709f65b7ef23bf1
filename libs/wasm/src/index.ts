export {
  wasmPolicyId,
  type WasmAnswer,
  type WasmCall,
  type WasmFault,
  type WasmModules,
  type WasmVerdict,
} from './policy.ts';
