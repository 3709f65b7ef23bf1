import type { LabelSelector, SelectorRequirement } from '@usher/api';
import type { MatchResources, NamedRule } from '../resources.ts';
import { list, literal, string, stringMap, strings, struct, withDefault } from './decoders.ts';
import type { Field } from './field.ts';
import { validateLabels } from './metadata.ts';
import { labelValue, pathSegment, qualifiedName } from './names.ts';

export const OPERATIONS = ['*', 'CONNECT', 'CREATE', 'DELETE', 'UPDATE'];

export const selector = struct({
  matchLabels: stringMap,
  matchExpressions: list(struct({ key: string, operator: string, values: strings })),
});

export const selectorOrAll = withDefault(selector, {});
export const matchPolicy = withDefault(literal, 'Equivalent');
export const failurePolicy = withDefault(literal, 'Fail');

const ruleFields = {
  operations: withDefault(strings, []),
  apiGroups: withDefault(strings, []),
  apiVersions: withDefault(strings, []),
  resources: withDefault(strings, []),
  scope: withDefault(literal, '*'),
};

export const rules = list(struct(ruleFields));
const namedRules = list(struct({ ...ruleFields, resourceNames: strings }));

export const matchResources = struct({
  resourceRules: namedRules,
  excludeResourceRules: namedRules,
  namespaceSelector: selectorOrAll,
  objectSelector: selectorOrAll,
  matchPolicy,
});

function validateRequirement({ key, operator, values = [] }: SelectorRequirement, field: Field): void {
  if (operator === 'In' || operator === 'NotIn') {
    if (values.length === 0) field.at('values').required("must be specified when `operator` is 'In' or 'NotIn'");
  } else if (operator === 'Exists' || operator === 'DoesNotExist') {
    if (values.length > 0)
      field.at('values').forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
  } else field.at('operator').oneOf(operator, ['DoesNotExist', 'Exists', 'In', 'NotIn']);
  field.at('key').check(key, qualifiedName);
  values.forEach((value, index) => field.at('values', index).check(value, labelValue));
}

export function validateSelector({ matchLabels, matchExpressions }: LabelSelector, field: Field): void {
  validateLabels(matchLabels, field.at('matchLabels'));
  matchExpressions?.forEach((each, index) => validateRequirement(each, field.at('matchExpressions', index)));
}

function validateChoices(values: string[], what: string, field: Field): void {
  if (values.length === 0) field.required();
  if (values.length > 1 && values.includes('*'))
    field.invalid(values, `if '*' is present, must not specify other ${what}`);
}

/** Upstream finds an overlap only when the wildcard comes first, and what it accepts must load here. */
function validateResources(resources: string[], field: Field): void {
  if (resources.length === 0) field.required();
  const seen = new Set<string>();
  resources.forEach((entry, index) => {
    if (entry === '') field.at(index).required();
    const slash = entry.indexOf('/');
    for (const wildcard of slash < 0 ? [] : new Set([`${entry.slice(0, slash)}/*`, `*${entry.slice(slash)}`])) {
      if (seen.has(wildcard)) field.at(index).invalid(entry, `if '${wildcard}' is present, must not specify ${entry}`);
    }
    seen.add(entry);
    if (/[A-Z]/.test(entry)) {
      field
        .at(index)
        .warn('no resource has upper-case letters, so this matches nothing', { hint: 'use the plural, as in "pods"' });
    }
  });
  if (resources.length > 1 && seen.has('*/*'))
    field.invalid(resources, "if '*/*' is present, must not specify other resources");
  if (seen.has('*') && resources.findLast((entry) => entry !== '' && !entry.includes('/')) !== '*') {
    field.invalid(resources, "if '*' is present, must not specify other resources without subresources");
  }
}

function validateRule(rule: NamedRule, field: Field): void {
  validateChoices(rule.operations, 'operations', field.at('operations'));
  rule.operations.forEach((operation, index) => field.at('operations', index).oneOf(operation, OPERATIONS));
  validateChoices(rule.apiGroups, 'API groups', field.at('apiGroups'));
  rule.apiGroups.forEach((group, index) => {
    if (group !== 'core' && group !== 'v1' && !group.includes('/')) return;
    const hint = 'a group has no version, and the core group is ""';
    field.at('apiGroups', index).warn('no API group has this name, so it matches nothing', { hint });
  });
  validateChoices(rule.apiVersions, 'API versions', field.at('apiVersions'));
  rule.apiVersions.forEach((version, index) => version || field.at('apiVersions', index).required());
  validateResources(rule.resources, field.at('resources'));
  field.at('scope').oneOf(rule.scope, ['*', 'Cluster', 'Namespaced']);

  const names = new Set<string>();
  rule.resourceNames?.forEach((name, index) => {
    field.at('resourceNames', index).check(name, pathSegment);
    field.at('resourceNames', index).unique(name, names);
  });
}

export function validateRules(each: NamedRule[] = [], field: Field): void {
  each.forEach((rule, index) => validateRule(rule, field.at(index)));
}

/** The fields that policies, bindings and webhooks share. */
export function validateSelection(match: MatchResources, field: Field): void {
  field.at('matchPolicy').oneOf(match.matchPolicy, ['Equivalent', 'Exact']);
  validateSelector(match.namespaceSelector, field.at('namespaceSelector'));
  validateSelector(match.objectSelector, field.at('objectSelector'));
  validateRules(match.resourceRules, field.at('resourceRules'));
  validateRules(match.excludeResourceRules, field.at('excludeResourceRules'));
}

export function validateFailurePolicy(policy: string, field: Field): void {
  field.at('failurePolicy').oneOf(policy, ['Fail', 'Ignore']);
}
