import type { Configuration, MutatingAdmissionPolicy, PolicySet, ValidatingAdmissionPolicy } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import { linkMaker, watchingOthers, type LinkMaker } from './chain.ts';
import { Compiler } from './expressions/compiler.ts';
import type { HookDescription, Tier } from './hooks.ts';
import { compileBackendHook } from './matching/backend-hook.ts';
import { compilePolicies, type CompiledPolicies, type PolicySetup, type PolicyTier } from './policies/compile.ts';
import { runMutatingPolicies } from './policies/mutating.ts';
import { compileMutatingBody, type MutatingBody } from './policies/mutations.ts';
import { runValidatingPolicies } from './policies/validating.ts';
import { compileValidatingBody } from './policies/validations.ts';
import type { AdmissionOptions } from './ports.ts';
import type { Hook, Stage, StageSetup } from './stage.ts';
import { createPause } from './steps.ts';
import { compileWasmStages } from './wasm/index.ts';
import { compileWebhookStages } from './webhooks/index.ts';

/** Each half has three stages: CEL policies, Wasm policies, webhooks. */
export interface Stages {
  readonly hooks: readonly HookDescription[];
  readonly mutating: readonly LinkMaker[];
  readonly validating: readonly LinkMaker[];
}

export async function compileStages(configuration: Configuration, options: AdmissionOptions): Promise<Stages> {
  const compiler = new Compiler();
  const { observer, eager } = options;
  const pause = createPause();
  const policySetup: PolicySetup = { compiler, observer, eager, pause };
  const setup: StageSetup = { configuration, pause, hook: (each) => compileBackendHook(each, compiler, observer) };

  const sets = policySets(configuration);
  const mutating = await compileMutating(sets.map(mutatingTier), policySetup);
  const validating = await compilePolicies(sets.map(validatingTier), compileValidatingBody, policySetup);
  const wasm = await compileWasmStages(setup, options);
  const webhooks = await compileWebhookStages(setup, options);

  const described = (...stages: Pick<Stage<Hook>, 'hooks'>[]): HookDescription[] =>
    stages.flatMap(({ hooks }) => hooks.map(({ description }) => description));
  return {
    hooks: [
      ...mutating.descriptions,
      ...described(wasm.mutating, webhooks.mutating),
      ...validating.descriptions,
      ...described(wasm.validating, webhooks.validating),
    ],
    mutating: [
      watchingOthers('MutatingAdmissionPolicy', linkMaker({ hooks: mutating.bound, run: runMutatingPolicies })),
      watchingOthers('MutatingWasmPolicy', linkMaker(wasm.mutating)),
      watchingOthers('MutatingAdmissionWebhook', linkMaker(webhooks.mutating)),
    ],
    validating: [
      linkMaker({ hooks: validating.bound, run: runValidatingPolicies }),
      linkMaker(wasm.validating),
      linkMaker(webhooks.validating),
    ],
  };
}

type TieredSet = PolicySet & Pick<PolicyTier<never>, 'parameters'> & { tier: Tier };

function policySets({ api, ...files }: Configuration): TieredSet[] {
  const sets: TieredSet[] = [{ ...files, tier: 'static', parameters: [] }];
  return api?.state === 'loaded' ? [...sets, { ...api, tier: 'api' }] : sets;
}

function mutatingTier(set: TieredSet): PolicyTier<MutatingAdmissionPolicy> {
  return { tier: set.tier, parameters: set.parameters, policies: set.mutatingPolicies, bindings: set.mutatingBindings };
}

function validatingTier(set: TieredSet): PolicyTier<ValidatingAdmissionPolicy> {
  return {
    tier: set.tier,
    parameters: set.parameters,
    policies: set.validatingPolicies,
    bindings: set.validatingBindings,
  };
}

/** The schemas are big, so a configuration without mutating policies never loads them. */
async function compileMutating(
  tiers: readonly PolicyTier<MutatingAdmissionPolicy>[],
  setup: PolicySetup,
): Promise<CompiledPolicies<MutatingBody>> {
  if (tiers.every(({ policies }) => policies.length === 0)) return { descriptions: [], bound: [] };
  const schemas = await loadMergeSchemas();
  return compilePolicies(tiers, (policy, scope) => compileMutatingBody(policy, scope, schemas), setup);
}
