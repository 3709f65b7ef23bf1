import type { IssueList } from '../issues.ts';
import { checkFormatArguments } from '../library/string-format.ts';
import { invoke } from '../library/overload.ts';
import { compileRegex } from '../regex/index.ts';
import { Run } from '../runtime/run.ts';
import { childrenOf, type Call, type Item, type Node } from '../syntax/ast.ts';
import { sameType, type Type } from '../types.ts';
import { isError } from '../values.ts';
import { typeMismatch } from './names.ts';

/** Kubernetes' further rules for a well-typed expression: literals must be uniform and valid. */
export function validate(node: Node, issues: IssueList, mayMixTypes = false): void {
  if (node.kind === 'call') validateCall(node, issues);
  if (node.kind === 'list' && !mayMixTypes) requireOneType(node.items, issues, 1);
  if (node.kind === 'map' && !mayMixTypes) {
    const keys = node.items.map(({ key }) => ({ value: key, optional: false }));
    for (const items of [keys, node.items]) requireOneType(items, issues, Infinity);
  }
  const isFormat = node.kind === 'call' && node.name === 'format';
  for (const child of childrenOf(node)) validate(child, issues, mayMixTypes || isFormat);
}

function requireOneType(items: readonly Item[], issues: IssueList, maxReports: number): void {
  let [expected, reports]: [Type | undefined, number] = [undefined, 0];
  for (const { value, optional } of items) {
    const type = (optional ? value.type?.parameters[0] : undefined) ?? (value.type as Type);
    expected ??= type;
    if (!sameType(expected, type) && reports++ < maxReports) issues.add(value.at, typeMismatch(expected, type));
  }
}

function validateCall(call: Call, issues: IssueList): void {
  if (call.name === 'format') return checkFormatArguments(call, issues);
  // Like cel-go, this looks at the first argument in parentheses, which in `matches(text, pattern)` is the text.
  const argument = call.args[call.isMethod ? 1 : 0];
  if (argument?.kind !== 'literal') return;
  const isInvalid =
    call.name === 'matches'
      ? isError(compileRegex(argument.constant as string))
      : (call.name === 'duration' || call.name === 'timestamp') &&
        isError(invoke(call, [argument.constant], new Run(Infinity)));
  if (isInvalid) issues.add(argument.at, `invalid ${call.name} argument`);
}
