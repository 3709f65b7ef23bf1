import type { Stage, StageSetup } from '@usher/admission';
import type { Resource } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import type { MutatingAdmissionPolicy, ValidatingAdmissionPolicy } from '../resources.ts';
import { compilePolicies } from './compile.ts';
import { withBindings } from './describe.ts';
import { runMutatingPolicies } from './mutating.ts';
import { compileMutatingBody } from './mutations.ts';
import { runValidatingPolicies } from './validating.ts';
import { compileValidatingBody } from './validations.ts';

async function stagesOf(resources: readonly Resource[], setup: StageSetup): Promise<Stage[]> {
  const common = { place: 'policies', tier: resources[0]?.tier ?? 'static' } as const;
  const stages: Stage[] = [];
  const mutating = withBindings<MutatingAdmissionPolicy>(resources, 'MutatingAdmissionPolicy');
  if (mutating.length > 0) {
    // The schemas are big, so a configuration without mutating policies never loads them.
    const schemas = await loadMergeSchemas();
    const compiled = await compilePolicies(
      mutating,
      (policy, scope) => compileMutatingBody(policy, scope, schemas),
      setup,
    );
    stages.push({ name: 'MutatingAdmissionPolicy', phase: 'mutate', ...common, ...compiled, run: runMutatingPolicies });
  }
  const validating = withBindings<ValidatingAdmissionPolicy>(resources, 'ValidatingAdmissionPolicy');
  const compiled = await compilePolicies(validating, compileValidatingBody, setup);
  stages.push({
    name: 'ValidatingAdmissionPolicy',
    phase: 'validate',
    ...common,
    ...compiled,
    run: runValidatingPolicies,
  });
  return stages;
}

/** As upstream, static and stored policies share a stage, unless a repository's must run between them. */
export async function compilePolicyStages(resources: readonly Resource[], setup: StageSetup): Promise<Stage[]> {
  if (!setup.configuration.resources.some(({ tier }) => tier === 'repository')) return stagesOf(resources, setup);
  const [files, stored] = [
    resources.filter(({ tier }) => tier !== 'api'),
    resources.filter(({ tier }) => tier === 'api'),
  ];
  return [...(await stagesOf(files, setup)), ...(await stagesOf(stored, setup))];
}
