// What constraints and mutators say of themselves without being compiled.
import { definedBy, type FailurePolicy, type HookDefinition, type Rule, type ValidationAction } from '@usher/admission';
import type { PolicyDefaults } from '@usher/manifests';
import { actionsAt, POINTS } from './actions.ts';
import { templateOf, type Catalog } from './catalog.ts';
import { expansionsToward } from './expansion.ts';
import { failurePolicyIn } from './flags.ts';
import { operationsOf as mutatedOperations } from './mutation/mutators.ts';
import {
  namespaceSelectorFor,
  operationsOf,
  rulesForApplyTo,
  rulesForConstraint,
  rulesForKinds,
  WRITES,
} from './rules.ts';
import { CEL_ENGINE, engineOf } from './templates/engine.ts';
import type { Constraint, Mutator, Template } from './types.ts';

/** Usher generates no ValidatingAdmissionPolicy, so it does that one's work itself. */
export function admissionActions(constraint: Constraint, template: Template): ValidationAction[] {
  const engine = engineOf(template);
  const isGenerated = engine?.name === CEL_ENGINE && engine.source.generateVAP !== false;
  return actionsAt(constraint, POINTS.webhook, ...(isGenerated ? [POINTS.generatedPolicy] : []));
}

function rulesOf({ spec: { match } }: Constraint, template: Template, catalog: Catalog): Rule[] {
  const listed = template.spec.targets[0]?.operations;
  const parents = expansionsToward(match, catalog.expansions).flatMap(({ spec }) => spec.applyTo ?? []);
  return [
    ...rulesForConstraint(match, listed),
    ...parents.flatMap((entry) => rulesForApplyTo(entry, operationsOf(listed))),
  ];
}

export function describeConstraint(
  constraint: Constraint,
  catalog: Catalog,
  defaults?: PolicyDefaults,
): HookDefinition {
  const { kind, metadata, spec } = constraint;
  const template = templateOf(constraint, catalog);
  const engine = engineOf(template);
  const cel = engine?.name === CEL_ENGINE ? engine.source : undefined;
  const [admission, audit] = [admissionActions(constraint, template), actionsAt(constraint, POINTS.audit)];
  const expansions = expansionsToward(spec.match, catalog.expansions);
  const mayDeny =
    admission.includes('Deny') ||
    (admission.length > 0 && expansions.some((each) => each.spec.enforcementAction === 'deny'));
  const failurePolicy: FailurePolicy = failurePolicyIn(defaults) ?? cel?.failurePolicy ?? 'Fail';
  const resourceRules = admission.length + audit.length > 0 ? rulesOf(constraint, template, catalog) : [];
  const isOfOwnLabels =
    expansions.length === 0 && !resourceRules.some(({ operations }) => operations?.includes('CONNECT'));
  return {
    plugin: kind,
    ...definedBy(constraint),
    template: definedBy(template).source,
    name: metadata.name,
    phase: 'validate',
    failurePolicy,
    failsClosed: mayDeny && failurePolicy === 'Fail',
    match: {
      resourceRules,
      matchPolicy: 'Exact',
      namespaceSelector: namespaceSelectorFor(spec.match, catalog.excludedFrom('webhook')),
      objectSelector: isOfOwnLabels ? spec.match.labelSelector : undefined,
    },
    actions: admission.length > 0 ? admission : audit,
    ...(admission.length > 0 !== audit.length > 0 && { onlyIn: admission.length > 0 ? 'admission' : 'background' }),
    messages: cel?.validations?.flatMap(({ message, messageExpression }) => message ?? messageExpression ?? []),
  };
}

export function describeMutator(mutator: Mutator, catalog: Catalog, defaults?: PolicyDefaults): HookDefinition {
  const { applyTo, match } = mutator.spec;
  const failurePolicy = failurePolicyIn(defaults) ?? 'Fail';
  const rules = applyTo?.flatMap((entry) => rulesForApplyTo(entry, mutatedOperations(entry)));
  return {
    plugin: mutator.kind,
    ...definedBy(mutator),
    name: mutator.metadata.name,
    phase: 'mutate',
    failurePolicy,
    failsClosed: failurePolicy === 'Fail',
    // No objectSelector: another mutator may yet add the label.
    match: {
      resourceRules: match.source === 'Generated' ? [] : (rules ?? rulesForKinds(match.kinds, WRITES)),
      matchPolicy: 'Exact',
      namespaceSelector: namespaceSelectorFor(match, catalog.excludedFrom('mutation-webhook')),
    },
  };
}
