// `rule[{"field": "containers", "msg": msg}]` needs only some of a set. As in OPA, the constant goes into the rule's
// bodies, where `spec[field]` then reads one key instead of visiting all.
import { inPairs, type Operand, type RuleNode, type Variable } from './steps.ts';

const textOf = (operand: Operand): string | undefined =>
  operand.kind === 'constant' && typeof operand.value === 'string' ? operand.value : undefined;

/** The fields of an object that is written out, if all its keys are constant strings. Of two alike, the last counts. */
function fieldsOf(operand: Operand | undefined): Map<string, Operand> {
  const pairs = operand?.kind === 'object' ? inPairs(operand.items) : [];
  const named = pairs.map(([key, item]) => [textOf(key), item] as const);
  return new Map(named.every(([name]) => name !== undefined) ? (named as [string, Operand][]) : []);
}

/** The variable that a head has for the field. */
export function variableAt(head: Operand, field: string): Variable | undefined {
  const item = fieldsOf(head).get(field);
  return item?.kind === 'variable' && item.name !== undefined ? item : undefined;
}

/** A field that is a constant string in the pattern, and a variable in the rule's first head. */
export function narrowingOf(node: RuleNode, pattern: Operand | undefined): [field: string, value: string] | undefined {
  const head = node.kind === 'set' ? node.definitions[0]?.branches[0]?.value : undefined;
  const items = fieldsOf(head);
  for (const [field, item] of fieldsOf(pattern)) {
    const value = textOf(item);
    if (value !== undefined && items.get(field)?.kind === 'variable') return [field, value];
  }
  return undefined;
}
