import type { Callee } from '../library/overload.ts';
import type { Type } from '../types.ts';
import type { Value } from '../values.ts';

/** The parser makes the tree. The checker and the planner fill in the fields that are not read-only. */
export type Node = Literal | Identifier | Select | Index | Call | Logical | Conditional | Aggregate | Comprehension;
export type Aggregate = ListLiteral | MapLiteral | StructLiteral;

export interface Span {
  readonly start: number;
  readonly end: number;
  /** Where cel-go reports a problem: at the operator, the dot or the opening bracket. */
  readonly at: number;
}

interface Base extends Span {
  type?: Type;
  /** Set for what cel-go works out before it runs, at no cost. */
  constant?: Value;
}

export interface Literal extends Base {
  readonly kind: 'literal';
  constant: Value;
}

export interface Identifier extends Base {
  readonly kind: 'identifier';
  readonly name: string;
  /** The environment's variable that it names, or the comprehension's declaration of it. */
  variable?: string;
  declaration?: Identifier;
}

export interface Select extends Base {
  readonly kind: 'select';
  readonly operand: Node;
  readonly field: string;
  /** `a.b`, `a.?b` or `has(a.b)`. */
  readonly mode: 'plain' | 'optional' | 'has';
  /** Set when the whole of `a.b` names one variable. */
  variable?: string;
}

export interface Index extends Base {
  readonly kind: 'index';
  readonly operand: Node;
  readonly key: Node;
  readonly mode: 'plain' | 'optional';
}

/** Functions, methods (whose receiver is `args[0]`) and the strict operators, under cel-go's names: `_+_`. */
export interface Call extends Base, Callee {
  readonly kind: 'call';
  isMethod: boolean;
  args: readonly Node[];
}

export interface Logical extends Base {
  readonly kind: 'logical';
  readonly operator: '&&' | '||';
  readonly terms: readonly Node[];
}

export interface Conditional extends Base {
  readonly kind: 'conditional';
  readonly condition: Node;
  readonly whenTrue: Node;
  readonly whenFalse: Node;
}

export interface Item {
  readonly value: Node;
  /** Written with `?`: left out when it is `optional.none()`. */
  readonly optional: boolean;
}

export interface ListLiteral extends Base {
  readonly kind: 'list';
  readonly items: readonly Item[];
}

export interface MapLiteral extends Base {
  readonly kind: 'map';
  readonly items: readonly (Item & { readonly key: Node })[];
}

export interface StructLiteral extends Base {
  readonly kind: 'struct';
  readonly name: string;
  readonly items: readonly (Item & { readonly field: string; readonly at: number })[];
}

export type Macro =
  | 'all'
  | 'exists'
  | 'existsOne'
  | 'filter'
  | 'transformList'
  | 'transformMap'
  | 'transformMapEntry'
  | 'sortBy'
  | 'optMap'
  | 'optFlatMap'
  | 'let';

export interface Comprehension extends Base {
  readonly kind: 'comprehension';
  /** `map` is `transformList` with one variable. `let`, which only a library's macro makes, names its whole range. */
  readonly macro: Macro;
  readonly range: Node;
  readonly variables: readonly Identifier[];
  readonly predicate?: Node;
  readonly transform?: Node;
}

export function childrenOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case 'literal':
    case 'identifier':
      return [];
    case 'select':
      return [node.operand];
    case 'index':
      return [node.operand, node.key];
    case 'call':
      return node.args;
    case 'logical':
      return node.terms;
    case 'conditional':
      return [node.condition, node.whenTrue, node.whenFalse];
    case 'map':
      return node.items.flatMap(({ key, value }) => [key, value]);
    case 'list':
    case 'struct':
      return node.items.map(({ value }) => value);
    case 'comprehension':
      return [node.range, node.predicate, node.transform].filter((child) => child !== undefined);
  }
}

/** `a.b.c`, if the node is nothing but that. */
export function dottedName(node: Node): string | undefined {
  if (node.kind === 'identifier') return node.name;
  if (node.kind !== 'select' || node.mode !== 'plain') return undefined;
  const prefix = dottedName(node.operand);
  return prefix === undefined ? undefined : `${prefix}.${node.field}`;
}
