import type { IssueList } from '../issues.ts';
import { CONVERSION_NAMES } from '../library/conversions.ts';
import { invoke } from '../library/overload.ts';
import { goTypeName, invalidKey } from '../runtime/access.ts';
import { Run } from '../runtime/run.ts';
import { childrenOf, type Call, type Node } from '../syntax/ast.ts';
import { CelError, isList, MapBuilder, type Result, type Value } from '../values.ts';

/**
 * Does what cel-go does before a program runs: builds constant lists, maps and conversions, and compiles constant
 * patterns. These cost nothing at run time, and a failure rejects the expression.
 */
export function plan(node: Node, issues: IssueList): void {
  if (node.constant !== undefined) return;
  const children = childrenOf(node);
  for (const child of children) plan(child, issues);
  const result = planned(
    node,
    children.map(({ constant }) => constant),
  );
  if (result instanceof CelError) issues.abandon(node.at, `program instantiation failed: ${result.message}`);
  node.constant = result;
}

function planned(node: Node, constants: readonly (Value | undefined)[]): Result | undefined {
  if (node.kind === 'call') return plannedCall(node, constants);
  if (node.kind === 'index')
    return node.key.constant === undefined ? undefined : invalidKey(node.key.constant, goTypeName);
  if (node.kind !== 'list' && node.kind !== 'map') return undefined;
  if (constants.includes(undefined) || node.items.some(({ optional }) => optional)) return undefined;
  if (node.kind === 'list') return constants as Value[];
  const map = new MapBuilder();
  for (const { key, value } of node.items) map.set(key.constant as Value, value.constant);
  return map.build();
}

function plannedCall(call: Call, constants: readonly (Value | undefined)[]): Result | undefined {
  if (CONVERSION_NAMES.has(call.name) && constants.length === 1 && constants[0] !== undefined) {
    return invoke(call, constants as Value[], new Run(Infinity));
  }
  // Then cel-go does not even evaluate the left side.
  if (call.name === '@in' && isList(constants[1]) && constants[1].length === 0 && call.candidates?.length === 1)
    return false;
  const specialized = call.candidates?.length === 1 ? call.candidates[0]?.specialize?.(constants) : undefined;
  if (specialized instanceof CelError) return specialized;
  call.specialized = specialized;
  return undefined;
}
