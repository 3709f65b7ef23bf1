import type { Place } from '../errors.ts';
import type { RegoNumber } from '../values/numbers.ts';

export type CollectionType = 'array' | 'set' | 'object';

export type Term = { at: Place } & (
  | { kind: 'scalar'; value: null | boolean | string | RegoNumber }
  | { kind: 'name'; name: string }
  | { kind: 'ref'; base: Term; path: Term[] }
  /** `operator` is true for an infix, whose built-in no rule can hide. */
  | { kind: 'call'; name: string[]; args: Term[]; operator: boolean }
  /** An object's items, and the head of its comprehension, are keys and values in turn. */
  | { kind: 'collection'; type: CollectionType; items: Term[] }
  | { kind: 'comprehension'; type: CollectionType; head: Term[]; body: Literal[] }
  | { kind: 'template'; parts: (string | Literal)[] }
);

export type Expression =
  | { kind: 'term'; term: Term }
  | { kind: 'unify' | 'assign'; left: Term; right: Term }
  | { kind: 'declare'; names: Term[] }
  | { kind: 'some'; key: Term | undefined; value: Term; domain: Term }
  | { kind: 'every'; key: Term | undefined; value: Term; domain: Term; body: Literal[] }
  /** Operands are evaluated outside this one. */
  | { kind: 'not'; expression: Expression }
  /** The `not` of `future.keywords.not`, which covers its operands too. */
  | { kind: 'none'; body: Literal[]; braced: boolean };

export interface Literal {
  at: Place;
  expression: Expression;
  replacements: { target: Term; value: Term }[];
}

/** A body with the value that it gives. */
export interface Branch {
  at: Place;
  value: Term;
  body: Literal[];
}

export interface Rule {
  at: Place;
  name: string;
  /** The rest of the head's reference. */
  path: Term[];
  args: Term[];
  /** The value is one member of a set. */
  contains: boolean;
  isDefault: boolean;
  /** The rule's own, then each `else`. */
  branches: Branch[];
}

export interface Import {
  at: Place;
  path: string[];
  alias: string;
}

export interface Module {
  at: Place;
  package: string[];
  imports: Import[];
  rules: Rule[];
}

/** The names of `a.b["c"]`, or undefined for any other term. */
export function namesOf(term: Term): string[] | undefined {
  if (term.kind === 'name') return [term.name];
  if (term.kind !== 'ref' || term.base.kind !== 'name') return undefined;
  const keys = term.path.map((key) => key.kind === 'scalar' && key.value);
  return keys.every((key) => typeof key === 'string') ? [term.base.name, ...keys] : undefined;
}
