// Rules across objects.
import { didYouMean, Field, type CheckContext, type Problem, type Resource } from '@usher/manifests';
import { catalogOf, type Catalog } from './catalog.ts';
import { feedsItself } from './expansion.ts';
import { declaredKinds, kindsSeenBy, SYNC_ANNOTATION } from './inventory/kinds.ts';
import { conflictsAmong } from './mutation/conflicts.ts';
import { validateParameters } from './parameters.ts';
import type { Constraint, Template } from './types.ts';

function* checkConstraint(constraint: Constraint, template: Template, context: CheckContext): Iterable<Problem> {
  const field = new Field(['spec', 'parameters']);
  validateParameters(constraint, template, field);
  for (const { path, message, hint } of field.findings) yield context.error(constraint, path, message, hint);
}

function* checkInventory(template: Template, catalog: Catalog, context: CheckContext): Iterable<Problem> {
  if (!declaredKinds(template)) {
    const message = 'this is no JSON list of lists of {groups, versions, kinds}, so it syncs nothing';
    yield context.warning(template, ['metadata', 'annotations', SYNC_ANNOTATION], message);
  }
  const kinds = kindsSeenBy(template, catalog);
  if (kinds?.some(({ apiVersion, kind }) => apiVersion === 'v1' && kind === 'Secret')) {
    const message = 'it can read Secrets from data.inventory, which errs in a cluster: they are never listed';
    yield context.warning(template, ['spec', 'targets', 0], message, 'keep Secrets out of what it reads');
  }
  if (kinds?.length === 0) {
    const message = 'it reads data.inventory, where it will find nothing: no kind that it reads is synced';
    yield context.warning(template, ['spec', 'targets', 0], message, 'name the kinds in a SyncSet or in the Config');
  }
}

export function* checkAcross(resources: readonly Resource[], context: CheckContext): Iterable<Problem> {
  const catalog = catalogOf(resources.filter(context.isValid));
  const { templates, constraints, mutators, expansions } = catalog;
  const invalid = new Set(resources.flatMap((each) => (context.isValid(each) ? [] : each.metadata.name)));

  for (const constraint of constraints) {
    const { kind } = constraint;
    const template = templates.get(kind);
    if (template) yield* checkConstraint(constraint, template, context);
    else if (!invalid.has(kind.toLowerCase()) && !context.unreadNames.has(kind.toLowerCase())) {
      const hint = didYouMean(kind, [...templates.keys()]) ?? 'give its file to --policies too';
      yield context.error(constraint, ['kind'], `no ConstraintTemplate defines the kind ${kind}`, hint);
    }
  }
  const used = new Set(constraints.map(({ kind }) => kind));
  for (const [kind, template] of templates) if (used.has(kind)) yield* checkInventory(template, catalog, context);
  const [first] = templates.values();
  if (first && used.size === 0 && invalid.size === 0) {
    yield context.warning(first, ['kind'], 'there is no constraint, and a template judges nothing without one');
  }

  for (const { mutator, message } of conflictsAmong(mutators))
    yield context.error(mutator, ['spec', 'location'], message);
  for (const expansion of expansions.filter((each) => feedsItself(each, expansions))) {
    yield context.error(
      expansion,
      ['spec', 'generatedGVK'],
      'what it generates is expanded back into what it applies to',
    );
  }
}
