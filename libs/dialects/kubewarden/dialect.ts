import type { Dialect } from '@usher/admission';
import { describeWasmPolicy } from './hook.ts';
import { clusterWasmPolicy, namespacedWasmPolicy } from './kinds.ts';
import type { WasmOptions } from './ports.ts';
import { wasmPoliciesOf } from './resources.ts';
import { compileWasmStages } from './stages.ts';

/** Kubewarden's Wasm policies. */
export const kubewarden: Dialect<WasmOptions> = {
  name: 'kubewarden',
  kinds: [clusterWasmPolicy, namespacedWasmPolicy],
  otherKinds: { PolicyServer: null },
  hooks: (resources) => wasmPoliciesOf({ resources }).map(describeWasmPolicy),
  reads: (resources) => wasmPoliciesOf({ resources }).flatMap(({ spec }) => spec.contextAwareResources ?? []),
  compile: compileWasmStages,
};
