import type { IssueList } from '../issues.ts';
import { sameType, typeParameter, types, type Type } from '../types.ts';

/** Types can double at each link of a chain of macros. No real expression comes near these limits. */
const BASE_STEPS = 50_000;
const STEPS_PER_CHARACTER = 100;
const MAX_TYPE_DEPTH = 300;

export const isDynamic = (type: Type): boolean => type.kind === 'dyn' || type.kind === 'error';

export const isOptionalType = (type: Type): boolean => type.kind === 'opaque' && type.name === 'optional_type';

function isAtLeastAsGeneral(left: Type, right: Type): boolean {
  if (left.kind === 'dyn' || left.kind === 'parameter') return true;
  if (left.kind !== right.kind || left.name !== right.name) return false;
  return (
    left.kind === 'type' || left.parameters.every((type, i) => isAtLeastAsGeneral(type, right.parameters[i] as Type))
  );
}

export const mostGeneral = (left: Type, right: Type): Type => (isAtLeastAsGeneral(left, right) ? left : right);

/** cel-go's inference: a type variable takes the most general of the types that it meets. */
export class Unifier {
  private readonly bindings = new Map<Type, Type | undefined>();
  private readonly undo: (readonly [Type, Type | undefined])[] = [];
  private variables = 0;
  private stepsLeft: number;

  constructor(
    private readonly issues: IssueList,
    sourceLength: number,
  ) {
    this.stepsLeft = BASE_STEPS + STEPS_PER_CHARACTER * sourceLength;
  }

  freshVariable(): Type {
    return typeParameter(`_var${this.variables++}`);
  }

  /** Replaces each type parameter of a signature with a fresh variable. */
  instantiate(signature: readonly Type[]): Type[] {
    const fresh = new Map<Type, Type>();
    const rename = (type: Type): Type => {
      if (type.kind !== 'parameter')
        return type.parameters.length ? { ...type, parameters: type.parameters.map(rename) } : type;
      if (!fresh.has(type)) fresh.set(type, this.freshVariable());
      return fresh.get(type) as Type;
    };
    return signature.map(rename);
  }

  /** Keeps the bindings that it needed only if every pair fits. */
  fits(actual: readonly Type[], expected: readonly Type[]): boolean {
    this.undo.length = 0;
    if (this.allFit(actual, expected, 0)) return true;
    for (const [variable, previous] of this.undo.reverse()) this.bindings.set(variable, previous);
    return false;
  }

  /** Applies the bindings. With `final`, variables that are still free become `dyn`. */
  resolve(type: Type, final = false, depth = 0): Type {
    this.step(depth);
    if (type.kind === 'parameter') {
      let [free, bound] = [type, this.bindings.get(type)];
      for (; bound?.kind === 'parameter'; bound = this.bindings.get(free)) {
        this.step(depth);
        free = bound;
      }
      return bound ? this.resolve(bound, final, depth) : final ? types.dyn : free;
    }
    if (type.parameters.length === 0) return type;
    return { ...type, parameters: type.parameters.map((parameter) => this.resolve(parameter, final, depth + 1)) };
  }

  private step(depth: number): void {
    if (--this.stepsLeft < 0 || depth > MAX_TYPE_DEPTH)
      this.issues.abandon(0, 'expression is too complex to type-check');
  }

  private allFit(left: readonly Type[], right: readonly Type[], depth: number): boolean {
    return left.length === right.length && left.every((type, index) => this.fit(type, right[index] as Type, depth));
  }

  private fit(left: Type, right: Type, depth: number): boolean {
    this.step(depth);
    if (right.kind === 'parameter') {
      if (this.bind(right, left, depth)) return true;
      if (this.bindings.get(right)) return false;
    }
    if (left.kind === 'parameter') return this.bind(left, right, depth);
    if (isDynamic(left) || isDynamic(right)) return true;
    if (left.kind === 'null' || right.kind === 'null') {
      return ['null', 'opaque', 'object'].includes(left.kind === 'null' ? right.kind : left.kind);
    }
    if (left.kind !== right.kind || left.name !== right.name) return false;
    return left.kind === 'type' || this.allFit(left.parameters, right.parameters, depth + 1);
  }

  private bind(variable: Type, type: Type, depth: number): boolean {
    const bound = this.bindings.get(variable);
    if (variable === type || (bound && sameType(bound, type))) return true;
    if (bound && !this.fit(type, bound, depth + 1)) return false;
    const widened = bound ? mostGeneral(type, bound) : type;
    if (this.occurs(variable, widened, depth)) return bound !== undefined;
    this.undo.push([variable, bound]);
    this.bindings.set(variable, widened);
    return true;
  }

  private occurs(variable: Type, type: Type, depth: number): boolean {
    this.step(depth);
    if (variable === type) return true;
    const bound = this.bindings.get(type);
    return (bound ? [bound] : type.parameters).some((inner) => this.occurs(variable, inner, depth + 1));
  }
}
