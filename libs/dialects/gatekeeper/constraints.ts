// A constraint with its template, and what it finds in one object.
import { describeFault, type HookDescription, type Review, type StageSetup } from '@usher/admission';
import type { Catalog } from './catalog.ts';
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

/** Each template is compiled for its first constraint. */
export function constraintCompiler(
  catalog: Catalog,
  setup: StageSetup,
): (constraint: Constraint, template: Template) => CompiledConstraint {
  const compiled = new Map<Template, CompiledTemplate>();

  function compile(template: Template): CompiledTemplate {
    const engine = engineOf(template) as Engine;
    const own =
      engine.name === CEL_ENGINE
        ? compileCel(template, engine.source, engine.path, setup)
        : compileRegoTemplate(template, engine.source, engine.path, catalog);
    return JSON.stringify(engine.source).includes('userInfo')
      ? { ...own, traits: { ...own.traits, readsRequester: true } }
      : own;
  }

  return (constraint, template) => {
    if (!compiled.has(template)) compiled.set(template, compile(template));
    const { judgeFor, ...shared } = compiled.get(template) as CompiledTemplate;
    return {
      ...shared,
      matcher: compileMatch(constraint.spec.match),
      judge: judgeFor(constraint, parametersOf(constraint, template)),
    };
  };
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
