import type { IssueList } from '../issues.ts';
import type { Call, Comprehension, Identifier, Macro, Node } from './ast.ts';

/** Rewrites a call while the expression is parsed. */
export interface LibraryMacro {
  /** As written before the parenthesis, without a receiver: `bind` for `cel.bind(…)`. */
  readonly name: string;
  /** Gives the node that the call stands for, or undefined to leave it a call. `report` rejects the expression. */
  expand(call: Call, report: (at: Node, message: string) => undefined): Node | undefined;
}

type Shape = readonly [macro: Macro, variables: 1 | 2, ...rest: ('predicate' | 'transform')[]];

/** By name and number of arguments. */
const MACROS = new Map<string, Shape>([
  ['all/2', ['all', 1, 'predicate']],
  ['all/3', ['all', 2, 'predicate']],
  ['exists/2', ['exists', 1, 'predicate']],
  ['exists/3', ['exists', 2, 'predicate']],
  ['exists_one/2', ['existsOne', 1, 'predicate']],
  ['exists_one/3', ['existsOne', 2, 'predicate']],
  ['existsOne/3', ['existsOne', 2, 'predicate']],
  ['filter/2', ['filter', 1, 'predicate']],
  ['map/2', ['transformList', 1, 'transform']],
  ['map/3', ['transformList', 1, 'predicate', 'transform']],
  ['transformList/3', ['transformList', 2, 'transform']],
  ['transformList/4', ['transformList', 2, 'predicate', 'transform']],
  ['transformMap/3', ['transformMap', 2, 'transform']],
  ['transformMap/4', ['transformMap', 2, 'predicate', 'transform']],
  ['transformMapEntry/3', ['transformMapEntry', 2, 'transform']],
  ['transformMapEntry/4', ['transformMapEntry', 2, 'predicate', 'transform']],
  ['sortBy/2', ['sortBy', 1, 'transform']],
  ['optMap/2', ['optMap', 1, 'transform']],
  ['optFlatMap/2', ['optFlatMap', 1, 'transform']],
]);

function variableProblem(call: Call, variable: Node, earlier: Node | undefined): string | undefined {
  if (variable.kind !== 'identifier') {
    if (call.name.startsWith('opt')) return `${call.name}() variable name must be a simple identifier`;
    const wantsIdentifier = ['map', 'filter', 'sortBy'].includes(call.name);
    return wantsIdentifier ? 'argument is not an identifier' : 'argument must be a simple name';
  }
  if (earlier?.kind === 'identifier' && earlier.name === variable.name)
    return `duplicate variable name: ${variable.name}`;
  return variable.name === '__result__' ? 'iteration variable overwrites accumulator variable' : undefined;
}

/** The node that a call stands for: itself, unless it has a macro's name and number of arguments. */
export function expandMacro(call: Call, issues: IssueList, added: readonly LibraryMacro[]): Node {
  for (const macro of added) {
    const node = macro.name === call.name && macro.expand(call, ({ at }, message) => void issues.add(at, message));
    if (node) return node;
  }
  const { start, end, at } = call;
  const [first, ...args] = call.args as [Node, ...Node[]];
  if (!call.isMethod) {
    if (call.name !== 'has' || call.args.length !== 1) return call;
    if (first.kind === 'select' && first.mode !== 'optional') return { ...first, mode: 'has', start, end, at };
    issues.add(first.at, 'invalid argument to has() macro');
    return call;
  }

  const shape = MACROS.get(`${call.name}/${args.length}`);
  if (!shape) return call;
  const [macro, count, ...roles] = shape;
  const variables = args.slice(0, count);
  for (const [index, variable] of variables.entries()) {
    const problem = variableProblem(call, variable, variables[index - 1]);
    if (problem === undefined) continue;
    issues.add(variable.at, problem);
    return call;
  }
  const argument = (role: (typeof roles)[number]): Node | undefined => args.slice(count)[roles.indexOf(role)];
  return {
    kind: 'comprehension',
    macro,
    range: first,
    variables: variables as Identifier[],
    predicate: argument('predicate'),
    transform: argument('transform'),
    start,
    end,
    at,
  } satisfies Comprehension;
}
