// A constraint with its template, and what it finds in one object.
import { describeFault, type HookDescription, type Review, type StageSetup } from '@usher/admission';
import { extended } from '@usher/basics';
import { templateOf, type Catalog } from './catalog.ts';
import { compileMatch, MatchError, type Matcher } from './match.ts';
import { MutationError } from './mutation/location.ts';
import { parametersOf } from './parameters.ts';
import type { Subject } from './subject.ts';
import { compileCel } from './templates/cel.ts';
import {
  CEL_ENGINE,
  engineOf,
  type CompiledTemplate,
  type Engine,
  type Finding,
  type Judge,
} from './templates/engine.ts';
import { compileRegoTemplate } from './templates/rego.ts';
import type { Constraint, Template } from './types.ts';

export interface CompiledConstraint extends Omit<CompiledTemplate, 'judgeFor'> {
  readonly matcher: Matcher;
  readonly judge: Judge;
}

async function compileTemplate(template: Template, catalog: Catalog, setup: StageSetup): Promise<CompiledTemplate> {
  const engine = engineOf(template) as Engine;
  const own =
    engine.name === CEL_ENGINE
      ? compileCel(template, engine.source, engine.path, setup)
      : compileRegoTemplate(template, engine.source, engine.path, catalog);
  return extended(own, {
    traits: extended(own.traits, { readsRequester: JSON.stringify(engine.source).includes('userInfo') }),
  });
}

/** A template is compiled for its first constraint. */
export async function compileConstraint(
  constraint: Constraint,
  catalog: Catalog,
  setup: StageSetup,
): Promise<CompiledConstraint> {
  const template = templateOf(constraint, catalog);
  const { traits, ignoresErrors, judgeFor } = await setup.reuse(template, catalog.settings, () =>
    compileTemplate(template, catalog, setup),
  );
  const judge = judgeFor(constraint, parametersOf(constraint, template));
  return { traits, ignoresErrors, judge, matcher: compileMatch(constraint.spec.match) };
}

/** Every field of `match` must hold for the object, or every field for the old one. */
export function whyNot({ matcher }: CompiledConstraint, { facts, world }: Subject): string | undefined {
  const reason = matcher(facts[0], world);
  return reason && facts[1] ? matcher(facts[1], world) && reason : reason;
}

export function findingsIn(
  review: Review,
  subject: Subject,
  { judge }: CompiledConstraint,
  hook: HookDescription,
): readonly Finding[] {
  const findings = judge(review, subject, hook);
  const name = subject.impliedBy?.metadata.name;
  return name ? findings.map((each) => ({ ...each, message: `[Implied by ${name}] ${each.message}` })) : findings;
}

/** A Suspension is no error, and goes on its way. */
export function findingOf(thrown: unknown): Finding {
  if (thrown instanceof MatchError) return { cause: 'error', message: thrown.message };
  if (thrown instanceof MutationError) {
    return { cause: 'error', message: `unable to expand object: ${thrown.message}`, isInternal: true };
  }
  return { cause: 'error', message: describeFault(thrown), isInternal: true, isOutage: true };
}
