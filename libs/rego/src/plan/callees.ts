import { BUILTINS } from '../builtins/index.ts';
import { RegoError, type Place } from '../errors.ts';
import type { RegoVersion } from '../syntax/parser.ts';
import type { Globals } from './scope.ts';
import type { RuleNode, Callee } from './steps.ts';

export interface Surroundings {
  root: RuleNode;
  version: RegoVersion;
}

/** A rule without arguments may be called too. */
export function findCallee(
  [first = '', ...rest]: readonly string[],
  globals: Globals,
  root: RuleNode,
): Callee | undefined {
  const [base, ...path] = globals.get(first) ?? [];
  const node = base === 'data' ? root.find([...path, ...rest]) : undefined;
  return node?.kind === 'function' || node?.kind === 'value' ? node : BUILTINS.get([first, ...rest].join('.'));
}

export function requireCallee(
  name: readonly string[],
  globals: Globals,
  { root, version }: Surroundings,
  at: Place,
): Callee {
  const callee = findCallee(name, globals, root);
  if (!callee) {
    const reason = `undefined function ${name.join('.')}: no rule has that name, and Usher provides no such built-in`;
    throw new RegoError('rego_type_error', reason, at);
  }
  if (version === 'v1' && 'deprecated' in callee && callee.deprecated) {
    throw new RegoError('rego_type_error', `deprecated built-in function calls in expression: ${callee.name}`, at);
  }
  return callee;
}
