// A program as a tree of rules, whose bodies are lists of steps, each of which does one thing to operands that need no evaluation of their own.
import type { Builtin } from '../builtins/builtin.ts';
import type { Place } from '../errors.ts';
import type { CollectionType, Module, Rule, Term } from '../syntax/ast.ts';
import type { Value } from '../values/value.ts';

export interface Variable {
  kind: 'variable';
  at: Place;
  /** Absent for one that holds an intermediate result. */
  name?: string;
}

export type Operand =
  | Variable
  | { kind: 'constant'; value: Value }
  /** An object's items are keys and values in turn. */
  | { kind: CollectionType; items: Operand[] };

export type Callee = Builtin | RuleNode;

export type Replacement =
  | { target: 'input' | 'data'; path: string[]; value: Operand }
  | { target: 'function'; replaced: Callee; value: Operand }
  | { target: 'function'; replaced: Callee; callee: Callee };

export type Action =
  /** A key with unbound variables iterates, unless the lookup is `closed`. */
  | { op: 'lookup'; base: Operand | 'input' | 'data'; path: Operand[]; closed: boolean; out: Variable }
  | { op: 'call'; callee: Callee; args: Operand[]; out: Variable }
  | { op: 'unify'; left: Operand; right: Operand }
  | { op: 'test'; value: Operand }
  | { op: 'collect'; type: CollectionType; head: Operand[]; body: Step[]; out: Variable }
  /** The named variables of a `closed` one belong to the enclosing body. */
  | { op: 'not'; body: Step[]; closed: boolean }
  | { op: 'every'; domain: Operand; key: Variable; value: Variable; body: Step[] }
  /** `out` is the context of the expression's other steps. */
  | { op: 'with'; replacements: Replacement[]; out: Variable };

export type Step = Action & { at: Place; context: Variable | undefined };

/** One definition of a rule, with a branch for itself and one for each `else`. */
export interface Definition {
  at: Place;
  params: Variable[];
  contains: boolean;
  isDefault: boolean;
  /** `keys` are the parts of the head's reference below the rule's node. */
  branches: { at: Place; body: Step[]; keys: Operand[]; value: Operand }[];
}

/** A `package` has no rule of its own. An `object` has rules with a variable key, and takes in those below it. */
export type NodeKind = 'package' | 'value' | 'set' | 'object' | 'function';

export class RuleNode {
  kind: NodeKind = 'package';
  arity = 0;
  readonly children = new Map<string, RuleNode>();
  /** With the keys of each head that are not constant strings. */
  readonly rules: { module: Module; rule: Rule; keys: Term[] }[] = [];
  definitions: Definition[] = [];

  constructor(readonly path: readonly string[]) {}

  get name(): string {
    return ['data', ...this.path].join('.');
  }

  find(path: readonly string[]): RuleNode | undefined {
    return path.reduce<RuleNode | undefined>((node, key) => node?.children.get(key), this);
  }

  /** Itself first. */
  descendants(): RuleNode[] {
    return [this, ...[...this.children.values()].flatMap((child) => child.descendants())];
  }
}

export function variablesOf(operand: Operand): Variable[] {
  if (operand.kind === 'variable') return [operand];
  return operand.kind === 'constant' ? [] : operand.items.flatMap(variablesOf);
}

export function inPairs<T>(items: readonly T[]): [T, T][] {
  return Array.from({ length: items.length >> 1 }, (_, index) => [items[index * 2], items[index * 2 + 1]] as [T, T]);
}

/** With the steps of nested bodies. */
export function allSteps(body: readonly Step[]): Step[] {
  return body.flatMap((step) => ('body' in step ? [step, ...allSteps(step.body)] : step));
}
