import {
  definedBy,
  timing,
  type Hook,
  type HookDefinition,
  type MatchCriteria,
  type StageSetup,
} from '@usher/admission';
import { wasmPolicyId } from './calls.ts';
import type { CallWasm, WasmOptions, WasmSample } from './ports.ts';
import type { WasmPolicy, WasmPolicySpec } from './resources.ts';

export interface WasmHook extends Hook {
  readonly spec: WasmPolicySpec;
  /** What its audit keys have before their slash. */
  readonly auditName: string;
  readonly call: CallWasm;
  readonly observe: ((sample: WasmSample) => void) | undefined;
}

const noSandbox: CallWasm = () => Promise.reject(new Error('this command runs no Wasm policies'));

export function describeWasmPolicy(policy: WasmPolicy): HookDefinition {
  const { spec } = policy;
  return {
    plugin: spec.mutating ? 'MutatingWasmPolicy' : 'ValidatingWasmPolicy',
    name: wasmPolicyId(policy),
    ...definedBy(policy),
    phase: spec.mutating ? 'mutate' : 'validate',
    failurePolicy: spec.failurePolicy,
    failsClosed: spec.mode === 'protect' && spec.failurePolicy === 'Fail',
    match: criteriaOf(policy),
    matchConditions: spec.matchConditions,
    actions: [spec.mode === 'protect' ? 'Deny' : 'Audit'],
    runsIn: 'sandbox',
    timeoutSeconds: spec.timeoutSeconds,
    hasSideEffects: spec.sideEffects !== 'None',
    // Any guest may call can_i.
    mayAuthorize: true,
  };
}

export function compileWasmHook(policy: WasmPolicy, setup: StageSetup<WasmOptions>): WasmHook {
  const { callWasm = noSandbox, observeWasm } = setup.options;
  const hook = setup.hook(describeWasmPolicy(policy));
  return {
    ...hook,
    spec: policy.spec,
    auditName: hook.description.name.replace('/', '.'),
    call: callWasm,
    observe: timing(hook.activity, observeWasm?.(hook.description, policy.spec.mode)),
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
