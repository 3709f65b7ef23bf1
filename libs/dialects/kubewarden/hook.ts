import {
  definedBy,
  timing,
  type Hook,
  type HookDefinition,
  type MatchCriteria,
  type StageSetup,
} from '@usher/admission';
import type { JsonObject } from '@usher/json';
import { wasmPolicyId, type WasmFault, type WasmVerdict } from './calls.ts';
import type { Guests } from './guests.ts';
import type { CallWasm, WasmOptions, WasmSample } from './ports.ts';
import { isGroup, type WasmPolicySpec, type WasmResource } from './resources.ts';

/** Comes to a verdict by running one guest, or some of a group's. `object` is the one that they see. */
export type Judge = (guests: Guests, object: JsonObject | null) => Promise<WasmVerdict | WasmFault>;

export interface WasmHook extends Hook {
  /** `message` replaces that of a guest. */
  readonly spec: Pick<WasmPolicySpec, 'mode' | 'timeoutSeconds' | 'message'>;
  readonly judge: Judge;
  /** What its audit keys have before their slash. */
  readonly auditName: string;
  readonly call: CallWasm;
  readonly observe: ((sample: WasmSample) => void) | undefined;
}

const noSandbox: CallWasm = () => Promise.reject(new Error('this command runs no Wasm policies'));

export function describeWasmPolicy(policy: WasmResource): HookDefinition {
  const { spec } = policy;
  const mutating = !isGroup(policy) && policy.spec.mutating;
  return {
    plugin: mutating ? 'MutatingWasmPolicy' : 'ValidatingWasmPolicy',
    name: wasmPolicyId(policy),
    ...definedBy(policy),
    phase: mutating ? 'mutate' : 'validate',
    failurePolicy: spec.failurePolicy,
    failsClosed: spec.mode === 'protect' && spec.failurePolicy === 'Fail',
    match: criteriaOf(policy),
    matchConditions: spec.matchConditions,
    actions: [spec.mode === 'protect' ? 'Deny' : 'Audit'],
    runsIn: 'sandbox',
    timeoutSeconds: spec.timeoutSeconds,
    hasSideEffects: spec.sideEffects !== 'None',
    ...(spec.backgroundAudit === false && { onlyIn: 'admission' }),
    report: {
      category: policy.metadata.annotations?.['io.kubewarden.policy.category'],
      severity: spec.mode === 'monitor' ? 'info' : policy.metadata.annotations?.['io.kubewarden.policy.severity'],
    },
    // Any guest may call can_i.
    mayAuthorize: true,
    ...(isGroup(policy) && { messages: [policy.spec.message] }),
  };
}

export function compileWasmHook(policy: WasmResource, judge: Judge, setup: StageSetup<WasmOptions>): WasmHook {
  const { callWasm = noSandbox, observeWasm } = setup.options;
  const hook = setup.hook(describeWasmPolicy(policy));
  return {
    ...hook,
    spec: isGroup(policy) ? { ...policy.spec, message: undefined } : policy.spec,
    judge,
    auditName: hook.description.name.replace('/', '.'),
    call: callWasm,
    observe: timing(hook.activity, observeWasm?.(hook.description, policy.spec.mode)),
  };
}

function criteriaOf({ kind, metadata, spec }: WasmResource): MatchCriteria {
  const { rules, namespaceSelector, objectSelector, matchPolicy } = spec;
  if (kind.startsWith('Cluster')) return { resourceRules: rules, namespaceSelector, objectSelector, matchPolicy };
  return {
    // A namespace selector alone would let every cluster-scoped resource through.
    resourceRules: rules.filter(({ scope }) => scope !== 'Cluster').map((rule) => ({ ...rule, scope: 'Namespaced' })),
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': metadata.namespace ?? '' } },
    objectSelector,
    matchPolicy,
  };
}
