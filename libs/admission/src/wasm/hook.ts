import type { WasmPolicy, WasmPolicySpec } from '@usher/manifests';
import { wasmPolicyId } from '@usher/wasm';
import type { MatchCriteria } from '../hooks.ts';
import type { Hook, StageSetup } from '../stage.ts';
import type { CallWasm, WasmOptions, WasmSample } from './ports.ts';

export interface WasmHook extends Hook {
  readonly spec: WasmPolicySpec;
  /** What its audit keys have before their slash. */
  readonly auditName: string;
  readonly call: CallWasm;
  readonly observe: ((sample: WasmSample) => void) | undefined;
}

const noSandbox: CallWasm = () => Promise.reject(new Error('this command runs no Wasm policies'));

export function compileHook(policy: WasmPolicy, setup: StageSetup, options: WasmOptions): WasmHook {
  const { spec } = policy;
  const name = wasmPolicyId(policy);
  const hook = setup.hook({
    plugin: spec.mutating ? 'MutatingWasmPolicy' : 'ValidatingWasmPolicy',
    name,
    tier: 'static',
    failurePolicy: spec.failurePolicy,
    match: criteriaOf(policy),
    matchConditions: spec.matchConditions,
    timeoutSeconds: spec.timeoutSeconds,
  });
  return {
    ...hook,
    spec,
    auditName: name.replace('/', '.'),
    call: options.callWasm ?? noSandbox,
    observe: options.observeWasm?.(hook.description, spec.mode),
  };
}

function criteriaOf({ kind, metadata, spec }: WasmPolicy): MatchCriteria {
  const { rules, namespaceSelector, objectSelector, matchPolicy } = spec;
  if (kind === 'ClusterAdmissionPolicy')
    return { resourceRules: rules, namespaceSelector, objectSelector, matchPolicy };
  return {
    // A namespace selector alone would let every cluster-scoped resource through.
    resourceRules: rules.filter(({ scope }) => scope !== 'Cluster').map((rule) => ({ ...rule, scope: 'Namespaced' })),
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': metadata.namespace ?? '' } },
    objectSelector,
    matchPolicy,
  };
}
