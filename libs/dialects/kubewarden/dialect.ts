import type { Dialect } from '@usher/admission';
import { describeWasmPolicy } from './hook.ts';
import { KINDS } from './kinds.ts';
import type { WasmOptions } from './ports.ts';
import { wasmPoliciesOf, wasmResourcesOf } from './resources.ts';
import { compileWasmStages } from './stages.ts';

/** Kubewarden's Wasm policies. */
export const kubewarden: Dialect<WasmOptions> = {
  name: 'kubewarden',
  kinds: KINDS,
  otherKinds: { PolicyServer: null },
  hooks: (resources) => wasmResourcesOf(resources).map(describeWasmPolicy),
  reads: (resources) => wasmPoliciesOf({ resources }).flatMap(({ spec }) => spec.contextAwareResources ?? []),
  compile: compileWasmStages,
};
