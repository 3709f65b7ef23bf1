// One body in generated code: a row of statements, where a test that fails moves on to the next turn of the innermost
// loop, or leaves the block.
import { RegoError, type Place } from '../errors.ts';
import { ENTRY_WORK, ITEM_WORK, spend, STEP_WORK } from '../meter.ts';
import { inPairs, variablesOf, type Operand, type Variable } from '../plan/steps.ts';
import { ANY, ARRAY, OBJECT, SET, STRING, typeOf, type Type } from '../values/types.ts';
import { isNumber } from '../values/numbers.ts';
import type { Code } from './code.ts';

/** JavaScript's parser recurses over blocks. */
const MAX_NESTING = 200;

/** A JavaScript expression, and what its value may be. */
export interface Typed {
  js: string;
  type: Type;
  /** It equals nothing but what is `===` to it. */
  isAtom?: boolean;
}

export const untyped = (js: string): Typed => ({ js, type: ANY });

export function equality(left: Typed, right: Typed): string {
  return left.isAtom || right.isAtom ? `${left.js} === ${right.js}` : `equal(${left.js}, ${right.js})`;
}

/** `collection[key]`, which may be undefined. The quick way is for a plain object, which inherits no such key. */
export function memberOf(collection: string, key: string, constant: unknown): string {
  const isPlain = typeof constant === 'string' && !(constant in Object.prototype);
  return `${isPlain ? `${collection}?.constructor === Object ? ${collection}[${key}] : ` : ''}get(${collection}, ${key})`;
}

export class Block {
  readonly label: string;
  private readonly bindings = new Map<Variable, Typed>();
  private readonly depth: number;
  private onFailure: string;
  private loops = 0;

  constructor(
    readonly code: Code,
    /** The number of its steps, which each turn of a loop is charged for. */
    private readonly size: number,
    /** Only an array comprehension can tell in which order sets and objects are visited. */
    private readonly inOrder: boolean,
    private readonly outer?: Block,
  ) {
    this.depth = outer ? outer.depth + outer.loops + 1 : 0;
    this.label = code.name('L');
    this.onFailure = `break ${this.label};`;
    code.line(`${this.label}: {`);
  }

  close(): void {
    this.code.line('}'.repeat(this.loops + 1));
  }

  require(condition: string): void {
    this.code.line(`if (!(${condition})) ${this.onFailure}`);
  }

  /** Holds a value that may be undefined, and fails if it is. */
  defined(expression: string): string {
    const name = this.code.hold(expression);
    this.require(`${name} !== undefined`);
    return name;
  }

  bind(variable: Variable, value: Typed): void {
    this.bindings.set(variable, value);
  }

  binding(variable: Variable): Typed | undefined {
    return this.bindings.get(variable) ?? this.outer?.binding(variable);
  }

  isGround(operand: Operand): boolean {
    return variablesOf(operand).every((variable) => this.binding(variable));
  }

  value(operand: Operand): Typed {
    spend(STEP_WORK);
    if (operand.kind === 'variable') return this.binding(operand) as Typed;
    if (operand.kind === 'constant') {
      const { value } = operand;
      const isAtom = value === null || (typeof value !== 'object' && !isNumber(value));
      return { js: this.code.constant(value), type: typeOf(value), isAtom };
    }
    const items = operand.items.map((item) => this.value(item).js);
    if (operand.kind === 'set') return { js: this.code.hold(`new RegoSet([${items.join()}])`), type: SET };
    if (operand.kind === 'array')
      return { js: this.code.hold(`(spend(${ITEM_WORK * (items.length + 2)}), [${items.join()}])`), type: ARRAY };
    const pairs = inPairs(items);
    // A computed key is always an own one, `__proto__` too.
    const js = inPairs(operand.items).every(([key]) => key.kind === 'constant' && typeof key.value === 'string')
      ? `(spend(${ENTRY_WORK * pairs.length}), {${pairs.map(([key, item]) => `[${key}]: ${item}`).join()}})`
      : `objectOf([${pairs.map((pair) => `[${pair.join()}]`).join()}])`;
    return { js: this.code.hold(js), type: OBJECT };
  }

  /** Fails unless the value has one of the types. */
  requireType({ js, type }: Typed, wanted: Type): void {
    if ((type & ~wanted) === 0) return;
    this.require(wanted === STRING ? `isString(${js})` : `typeOf(${js}) & ${wanted}`);
  }

  /** Binds the pattern's unbound variables, and compares the rest. */
  match(pattern: Operand, value: Typed): void {
    if (pattern.kind === 'constant' || pattern.kind === 'set' || this.isGround(pattern))
      this.require(equality(this.value(pattern), value));
    else if (pattern.kind === 'variable') this.bind(pattern, value);
    else if (pattern.kind === 'array') {
      this.require(`isArray(${value.js}) && ${value.js}.length === ${pattern.items.length}`);
      pattern.items.forEach((item, index) => this.match(item, untyped(this.code.hold(`${value.js}[${index}]`))));
    } else {
      this.require(`isObject(${value.js}) && sizeOf(${value.js}) === ${pattern.items.length / 2}`);
      for (const [key, item] of inPairs(pattern.items))
        this.match(item, untyped(this.defined(`get(${value.js}, ${this.value(key).js})`)));
    }
  }

  member(collection: string, key: Operand): string {
    return memberOf(collection, this.value(key).js, key.kind === 'constant' && key.value);
  }

  /** What follows runs once for each member. */
  iterate(collection: string, at: Place): { key: Typed; value: Typed } {
    if (this.depth + ++this.loops > MAX_NESTING)
      throw new RegoError('rego_compile_error', `a rule iterates over ${MAX_NESTING} levels deep`, at);
    const { code } = this;
    const isList = code.hold(`isArray(${collection})`);
    const keys = code.hold(`${isList} ? ${collection} : keysToVisit(${collection}, ${this.inOrder})`);
    const [label, index] = [code.name('L'), code.name('v')];
    code.line(`${label}: for (let ${index} = 0; ${index} < ${keys}.length; ${index}++) {`);
    code.line(`spend(${STEP_WORK * (this.size + 1)});`);
    this.onFailure = `continue ${label};`;
    const key = code.hold(`${isList} ? ${index} : ${keys}[${index}]`);
    return {
      key: untyped(key),
      value: untyped(this.defined(`${isList} ? ${keys}[${index}] : memberAt(${collection}, ${key})`)),
    };
  }
}
