// What a policy says of itself without being compiled.
import { definedBy, type ExceptionDefinition, type HookDefinition, type MatchCriteria } from '@usher/admission';
import type { Resource } from '@usher/manifests';
import { controllerMatches } from './autogen.ts';
import { isMutating } from './cel/language.ts';
import { needsOf } from './needs.ts';
import type { References } from './references.ts';
import { qualifiedName } from './screen.ts';
import type { MatchConstraints, Policy, PolicyException, ValidatingSpec } from './types.ts';

const ANNOTATIONS = 'policies.kyverno.io/';

function confined(match: MatchConstraints, namespace: string): MatchConstraints {
  const { namespaceSelector, resourceRules = [] } = match;
  const own = { key: 'kubernetes.io/metadata.name', operator: 'In' as const, values: [namespace] };
  return {
    ...match,
    namespaceSelector: { ...namespaceSelector, matchExpressions: [...(namespaceSelector.matchExpressions ?? []), own] },
    resourceRules: resourceRules
      .filter(({ scope }) => scope !== 'Cluster')
      .map((rule) => ({ ...rule, scope: 'Namespaced' })),
  };
}

/** A policy and its copies for controllers are one hook. */
function matchOf({ metadata, spec }: Policy): MatchCriteria {
  const { matchConstraints, evaluation } = spec;
  if (
    !matchConstraints ||
    evaluation.mode === 'JSON' ||
    !(evaluation.admission.enabled || evaluation.background.enabled)
  )
    return {};
  const matches = [matchConstraints, ...controllerMatches(spec).map(({ match }) => match)];
  const match = { ...matchConstraints, resourceRules: matches.flatMap(({ resourceRules = [] }) => resourceRules) };
  return metadata.namespace ? confined(match, metadata.namespace) : match;
}

function reportOf({ metadata: { annotations = {} } }: Policy): HookDefinition['report'] {
  const [category, severity, scored] = ['category', 'severity', 'scored'].map((key) => annotations[ANNOTATIONS + key]);
  return { ...(category && { category }), ...(severity && { severity }), ...(scored === 'false' && { scored: false }) };
}

export function definitionOf(policy: Policy, exceptions: readonly PolicyException[]): HookDefinition {
  const { kind, spec } = policy;
  const { admission, background } = spec.evaluation;
  const { validationActions: actions, validations } = spec as Partial<ValidatingSpec>;
  return {
    ...definedBy(policy as Resource),
    plugin: kind,
    name: qualifiedName(policy),
    ...(policy.metadata.namespace && { shortName: policy.metadata.name }),
    phase: isMutating(kind) ? 'mutate' : 'validate',
    failurePolicy: spec.failurePolicy,
    failsClosed: admission.enabled && spec.failurePolicy === 'Fail' && (actions?.includes('Deny') ?? true),
    match: matchOf(policy),
    ...(actions && { actions }),
    ...(admission.enabled !== background.enabled && { onlyIn: admission.enabled ? 'admission' : 'background' }),
    ...needsOf(policy, exceptions),
    report: reportOf(policy),
    messages: validations?.flatMap(({ message, messageExpression }) => message ?? messageExpression ?? []) ?? [],
  };
}

/** It has no `match`, since its conditions are in Kyverno's CEL and are judged before the policy runs. */
export function describeException(exception: PolicyException, { policiesNamed }: References): ExceptionDefinition {
  const { expiresAt, policyRefs } = exception.spec;
  return {
    name: qualifiedName(exception),
    source: definedBy(exception as Resource).source,
    policies: [...new Set(policyRefs?.flatMap(policiesNamed).map(qualifiedName))],
    ...(expiresAt && { expires: expiresAt }),
  };
}
