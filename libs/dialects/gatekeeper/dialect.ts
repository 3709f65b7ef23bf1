import type { Dialect } from '@usher/admission';
import { catalogOf } from './catalog.ts';
import { checkAcross } from './check.ts';
import { describeGuard } from './exemptions.ts';
import { describeConstraint, describeMutator } from './hooks.ts';
import { kindsSeenBy } from './inventory/kinds.ts';
import { constraint } from './kinds/constraint.ts';
import { MUTATOR_KINDS, NO_EXTERNAL_DATA } from './kinds/mutators.ts';
import { config, expansionTemplate, syncSet } from './kinds/settings.ts';
import { constraintTemplate } from './kinds/template.ts';
import { compileStages } from './stages.ts';

/** Gatekeeper's templates, constraints and mutators. */
export const gatekeeper: Dialect = {
  name: 'gatekeeper',
  kinds: [constraintTemplate, constraint, ...MUTATOR_KINDS, expansionTemplate, config, syncSet],
  otherKinds: { Provider: `${NO_EXTERNAL_DATA}: remove it, with the templates and mutators that call it` },
  check: checkAcross,

  hooks(resources, defaults) {
    const catalog = catalogOf(resources);
    // While loading, a constraint's template may be missing or invalid.
    const constraints = catalog.constraints
      .filter(({ kind }) => catalog.templates.has(kind))
      .map((each) => describeConstraint(each, catalog, defaults));
    const guard = describeGuard(constraints);
    return [
      ...catalog.mutators.map((each) => describeMutator(each, catalog, defaults)),
      ...constraints,
      ...(guard ? [guard] : []),
    ];
  },

  reads(resources) {
    const catalog = catalogOf(resources);
    const used = new Set(catalog.constraints.map(({ kind }) => kind));
    return [...catalog.templates].flatMap(
      ([kind, template]) => (used.has(kind) && kindsSeenBy(template, catalog)) || [],
    );
  },

  compile: (resources, setup) => compileStages(catalogOf(resources), setup),
};
