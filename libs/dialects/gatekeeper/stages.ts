import type { HookDefinition, Matcher, Stage, StageSetup } from '@usher/admission';
import { actionsAt, POINTS } from './actions.ts';
import type { Catalog } from './catalog.ts';
import { constraintCompiler } from './constraints.ts';
import { describeGuard, exemptionFrom, guardStage } from './exemptions.ts';
import { expand, expansionsToward } from './expansion.ts';
import { admissionActions, describeConstraint, describeMutator, templateOf } from './hooks.ts';
import { compileMutator } from './mutation/mutators.ts';
import { mutatingStage, type MutatorUnit } from './mutation/stage.ts';
import { validatingStage, type ConstraintUnit } from './validating.ts';
import { worldsOf } from './world.ts';

/** The selectors of a definition are for the registration. Here, `spec.match` is judged in Gatekeeper's way. */
function rulesOf({ match: { resourceRules, matchPolicy } }: HookDefinition, { compiler }: StageSetup): Matcher {
  return compiler.matcher({ resourceRules, matchPolicy }, 'nothing');
}

async function compileConstraints(catalog: Catalog, setup: StageSetup): Promise<ConstraintUnit[]> {
  const compile = constraintCompiler(catalog, setup);
  const units: ConstraintUnit[] = [];
  for (const constraint of catalog.constraints) {
    const { match, enforcementAction } = constraint.spec;
    const template = templateOf(constraint, catalog);
    const compiled = compile(constraint, template);
    const definition = describeConstraint(constraint, catalog, setup.configuration.defaults);
    const readsNamespace = compiled.traits.readsNamespace || match.namespaceSelector !== undefined;
    const { description, activity } = setup.hook({ ...definition, ...compiled.traits, readsNamespace });
    units.push({
      ...compiled,
      description,
      activity,
      rules: rulesOf(definition, setup),
      enforcementAction,
      actions: { admission: admissionActions(constraint, template), audit: actionsAt(constraint, POINTS.audit) },
      seesGenerated: expansionsToward(match, catalog.expansions).length > 0,
    });
    await setup.pause();
  }
  return units;
}

async function compileMutators(catalog: Catalog, setup: StageSetup): Promise<MutatorUnit[]> {
  const units: MutatorUnit[] = [];
  for (const mutator of catalog.mutators) {
    const definition = describeMutator(mutator, catalog, setup.configuration.defaults);
    const { description } = setup.hook({
      ...definition,
      readsNamespace: mutator.spec.match.namespaceSelector !== undefined,
    });
    units.push({ ...compileMutator(mutator), description, rules: rulesOf(definition, setup) });
    await setup.pause();
  }
  return units;
}

export async function compileStages(catalog: Catalog, setup: StageSetup): Promise<Stage[]> {
  const [mutators, constraints] = [await compileMutators(catalog, setup), await compileConstraints(catalog, setup)];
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
