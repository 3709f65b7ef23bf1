import { integer, withDefault } from './decoders.ts';
import { namedExpressions } from './expressions.ts';
import type { Field } from './field.ts';
import { failurePolicy, matchPolicy, rules, selectorOrAll } from './matching.ts';

export const SIDE_EFFECTS = ['None', 'NoneOnDryRun'];

/** The fields of a webhook that a format has too if its own controller turns each policy into one. */
export const callFields = {
  rules,
  failurePolicy,
  matchPolicy,
  objectSelector: selectorOrAll,
  matchConditions: namedExpressions,
  timeoutSeconds: withDefault(integer(32), 10),
};

export function validateTimeout(seconds: number, least: number, field: Field): void {
  if (seconds < least || seconds > 30)
    field.invalid(seconds, `the timeout value must be between ${least} and 30 seconds`);
}
