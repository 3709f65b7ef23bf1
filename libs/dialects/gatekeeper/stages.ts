import type { HookDefinition, Matcher, Stage, StageSetup } from '@usher/admission';
import { extended } from '@usher/basics';
import { actionsAt, POINTS } from './actions.ts';
import { templateOf, type Catalog } from './catalog.ts';
import { compileConstraint } from './constraints.ts';
import { describeGuard, exemptionFrom, guardStage } from './exemptions.ts';
import { expand, expansionsToward } from './expansion.ts';
import { failurePolicyIn } from './flags.ts';
import { admissionActions, describeConstraint, describeMutator } from './hooks.ts';
import { compileMutator } from './mutation/mutators.ts';
import { mutatingStage, type MutatorUnit } from './mutation/stage.ts';
import type { Constraint, Mutator } from './types.ts';
import { validatingStage, type ConstraintUnit } from './validating.ts';
import { worldsOf } from './world.ts';

/** The selectors of a definition are for the registration. Here, `spec.match` is judged in Gatekeeper's way. */
function rulesOf({ match: { resourceRules, matchPolicy } }: HookDefinition, { compiler }: StageSetup): Matcher {
  return compiler.matcher({ resourceRules, matchPolicy }, 'nothing');
}

async function constraintUnit(constraint: Constraint, catalog: Catalog, setup: StageSetup): Promise<ConstraintUnit> {
  const { match, enforcementAction } = constraint.spec;
  const compiled = await compileConstraint(constraint, catalog, setup);
  const definition = describeConstraint(constraint, catalog, setup.configuration.defaults);
  const readsNamespace = compiled.traits.readsNamespace || match.namespaceSelector !== undefined;
  const { description, activity } = setup.hook(extended(definition, extended(compiled.traits, { readsNamespace })));
  const admission = admissionActions(constraint, templateOf(constraint, catalog));
  return extended(compiled, {
    description,
    activity,
    rules: rulesOf(definition, setup),
    enforcementAction,
    actions: { admission, audit: actionsAt(constraint, POINTS.audit) },
    seesGenerated: expansionsToward(match, catalog.expansions).length > 0,
  });
}

async function mutatorUnit(mutator: Mutator, catalog: Catalog, setup: StageSetup): Promise<MutatorUnit> {
  const definition = describeMutator(mutator, catalog, setup.configuration.defaults);
  const readsNamespace = mutator.spec.match.namespaceSelector !== undefined;
  const { description } = setup.hook(extended(definition, { readsNamespace }));
  return extended(compileMutator(mutator), { description, rules: rulesOf(definition, setup) });
}

export async function compileStages(catalog: Catalog, setup: StageSetup): Promise<Stage[]> {
  const shared = [failurePolicyIn(setup.configuration.defaults), ...catalog.settings];
  const [mutators, constraints]: [MutatorUnit[], ConstraintUnit[]] = [[], []];
  for (const each of catalog.mutators) {
    mutators.push(await setup.reuse(each, shared, () => mutatorUnit(each, catalog, setup)));
    await setup.pause();
  }
  for (const each of catalog.constraints) {
    const needs = [templateOf(each, catalog), ...shared];
    constraints.push(await setup.reuse(each, needs, () => constraintUnit(each, catalog, setup)));
    await setup.pause();
  }
  const worldOf = worldsOf(catalog);
  const guard = describeGuard(constraints.map(({ description }) => description));
  return [
    mutatingStage(mutators, worldOf, exemptionFrom('mutation-webhook', catalog)),
    validatingStage(constraints, {
      worldOf,
      expand: (original) => expand(original, catalog.expansions, mutators),
      exemptions: { admission: exemptionFrom('webhook', catalog), audit: exemptionFrom('audit', catalog) },
    }),
    ...(guard ? [guardStage(guard, catalog, setup)] : []),
  ];
}
