import { getOwn } from '@usher/json';
import type { LabelSelector, SelectorRequirement } from './types.ts';

export type Labels = Readonly<Record<string, string>> | null | undefined;
export type LabelMatcher = (labels: Labels) => boolean;

/** An absent or empty selector matches everything, so a caller can skip fetching the labels. */
export function selectsEverything(selector: LabelSelector | null | undefined): boolean {
  return requirementsOf(selector).length === 0;
}

/** Prepares a validated selector. Throws for an unknown operator. */
export function compileSelector(selector: LabelSelector | null | undefined): LabelMatcher {
  const tests = requirementsOf(selector).map(compileRequirement);
  if (tests.length === 1) return tests[0] as LabelMatcher;
  return (labels) => {
    for (const test of tests) if (!test(labels)) return false;
    return true;
  };
}

/** The text that the API's `labelSelector` parameter takes. Keys and values must be valid for labels. */
export function formatSelector(selector: LabelSelector | null | undefined): string {
  return requirementsOf(selector).map(formatRequirement).join(',');
}

export function requirementsOf(selector: LabelSelector | null | undefined): SelectorRequirement[] {
  const equalities = Object.entries(selector?.matchLabels ?? {}).map(([key, value]): SelectorRequirement => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...(selector?.matchExpressions ?? [])];
}

function compileRequirement({ key, operator, values }: SelectorRequirement): LabelMatcher {
  const listed = new Set<string | undefined>(values);
  switch (operator) {
    case 'In':
      return (labels) => labels != null && listed.has(getOwn(labels, key));
    case 'NotIn':
      return (labels) => labels == null || !listed.has(getOwn(labels, key));
    case 'Exists':
      return (labels) => labels != null && Object.hasOwn(labels, key);
    case 'DoesNotExist':
      return (labels) => labels == null || !Object.hasOwn(labels, key);
    default:
      throw new Error(`${JSON.stringify(operator)} is not a valid label selector operator`);
  }
}

function formatRequirement({ key, operator, values = [] }: SelectorRequirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}
