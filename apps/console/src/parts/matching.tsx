// Rules, selectors and conditions, in words.
import type { MatchCondition, MatchCriteria, Rule } from '@usher/admission';
import type { LabelSelector } from '@usher/api';
import type { VNode } from 'preact';
import type { Fact } from './layout.tsx';

const any = (values: readonly string[] | undefined, everything: string): string =>
  !values || values.includes('*') ? everything : values.map((value) => value || 'core').join(', ');

function ruleText({ operations, apiGroups, apiVersions, resources, resourceNames, scope = '*' }: Rule): string {
  const named = resourceNames?.length ? ` named ${resourceNames.join(', ')}` : '';
  const where = [any(apiGroups, 'any group'), any(apiVersions, 'any version'), ...(scope === '*' ? [] : [scope])];
  return `${any(operations, 'Any operation')} of ${any(resources, 'any resource')}${named} (${where.join('; ')})`;
}

export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.join(', ')})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...terms].join(', ');
}

const lines = (texts: readonly string[] | undefined, look = ''): VNode[] | undefined =>
  texts?.some(Boolean) ? texts.map((text) => <div class={look}>{text}</div>) : undefined;

export const conditionsFact = (conditions: readonly MatchCondition[] | undefined): Fact => [
  'Only if',
  lines(
    conditions?.map(({ expression }) => expression),
    'code',
  ),
];

export const matchFacts = (match: MatchCriteria = {}): Fact[] => [
  ['Requests', lines(match.resourceRules?.map(ruleText))],
  ['But not', lines(match.excludeResourceRules?.map(ruleText))],
  ['Namespaces', lines([selectorText(match.namespaceSelector)], 'code')],
  ['Objects', lines([selectorText(match.objectSelector)], 'code')],
];
