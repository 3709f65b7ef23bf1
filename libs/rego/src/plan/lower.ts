// Turns a body into steps, in the order in which it is written.
import { BUILTINS } from '../builtins/index.ts';
import { RegoError, type Place } from '../errors.ts';
import { namesOf, type CollectionType, type Expression, type Literal, type Term } from '../syntax/ast.ts';
import { requireCallee, type Surroundings } from './callees.ts';
import { collection, constant, splitUnification } from './operands.ts';
import { lowerReplacement } from './replacements.ts';
import type { Scope } from './scope.ts';
import type { Action, Callee, Operand, Step, Variable } from './steps.ts';

type Call = Extract<Term, { kind: 'call' }>;

export class Lowering {
  readonly steps: Step[] = [];
  /** Set within an expression that has `with`. */
  private context: Variable | undefined;
  /** Set within `not`, where a reference cannot iterate. */
  private closed = false;

  constructor(
    readonly scope: Scope,
    readonly surroundings: Surroundings,
  ) {}

  body(literals: readonly Literal[]): this {
    for (const { at, expression, replacements } of literals) {
      if (replacements.length > 0) {
        const lowered = replacements.map(({ target, value }) => lowerReplacement(this, target, value));
        this.context = this.result(at, (out) => ({ op: 'with', replacements: lowered, out }));
      }
      this.expression(expression, at, this.steps);
      this.context = undefined;
    }
    return this;
  }

  unify(left: Operand, right: Operand, at: Place, into = this.steps): void {
    for (const [one, other] of splitUnification(left, right))
      this.add({ op: 'unify', left: one, right: other }, at, into);
  }

  /** The term's own step goes `into` a list of the caller's choice, and those of its parts into the body. */
  term(term: Term, into = this.steps): Operand {
    switch (term.kind) {
      case 'scalar':
        return constant(term.value);
      case 'name':
        return this.reference(term, [], into);
      case 'ref':
        return this.reference(term.base, term.path, into);
      case 'collection':
        return collection(term.type, this.terms(term.items));
      case 'call': {
        const { closed } = this;
        this.closed = false;
        const result = this.call(term, this.callee(term), term.args, this.steps);
        this.closed = closed;
        return result;
      }
      case 'comprehension': {
        const inner = this.nested().body(term.body);
        return this.collect(term.type, inner.terms(term.head), inner, term.at, into);
      }
      case 'template': {
        const parts = term.parts.map((part) => (typeof part === 'string' ? constant(part) : this.templatePart(part)));
        const callee = BUILTINS.get('internal.template_string') as Callee;
        return this.result(term.at, (out) => ({ op: 'call', callee, args: [collection('array', parts)], out }));
      }
    }
  }

  terms(terms: readonly Term[]): Operand[] {
    return terms.map((term) => this.term(term));
  }

  private nested(): Lowering {
    return new Lowering(this.scope.nested(), this.surroundings);
  }

  private add(action: Action, at: Place, into = this.steps): void {
    into.push({ ...action, at, context: this.context });
  }

  private result(at: Place, action: (out: Variable) => Action, into = this.steps): Variable {
    const out: Variable = { kind: 'variable', at };
    this.add(action(out), at, into);
    return out;
  }

  private collect(type: CollectionType, head: Operand[], inner: Lowering, at: Place, into = this.steps): Variable {
    return this.result(at, (out) => ({ op: 'collect', type, head, body: inner.steps, out }), into);
  }

  /** The set of the values of the part, which is empty if it is undefined. */
  private templatePart({ at, expression, replacements }: Literal): Operand {
    const left: Term = { kind: 'name', at, name: '$value' };
    const { term: right } = expression as Extract<Expression, { kind: 'term' }>;
    const inner = this.nested().body([{ at, expression: { kind: 'assign', left, right }, replacements }]);
    return this.collect('set', [inner.term(left)], inner, at);
  }

  private reference(start: Term, keys: Term[], into: Step[]): Operand {
    const found = start.kind === 'name' ? this.scope.resolve(start.name, start.at) : this.term(start);
    if ('kind' in found && keys.length === 0) return found;
    const base = 'kind' in found ? found : (found[0] as 'input' | 'data');
    const path = [...('kind' in found ? [] : found.slice(1).map(constant)), ...this.terms(keys)];
    return this.result(start.at, (out) => ({ op: 'lookup', base, path, closed: this.closed, out }), into);
  }

  private callee({ name, operator, at }: Call): Callee {
    return requireCallee(name, operator ? new Map() : this.scope.globals, this.surroundings, at);
  }

  private call({ at, name }: Call, callee: Callee, terms: Term[], into: Step[]): Operand {
    if (callee === BUILTINS.get('print')) return constant(true);
    if (terms.length !== callee.arity) {
      const reason = `${name.join('.')}: arity mismatch: it takes ${callee.arity} arguments, not ${terms.length}`;
      throw new RegoError('rego_type_error', reason, at);
    }
    const args = this.terms(terms);
    if ('rules' in callee && callee.kind === 'value') {
      const path = callee.path.map(constant);
      return this.result(at, (out) => ({ op: 'lookup', base: 'data', path, closed: false, out }), into);
    }
    return this.result(at, (out) => ({ op: 'call', callee, args, out }), into);
  }

  /** A call that is a whole expression. It may take its result as one more argument. */
  private callExpression(call: Call, into: Step[]): void {
    const { at, args } = call;
    const callee = this.callee(call);
    if (callee === BUILTINS.get('equal') && args.length === 2) {
      // Under `not`, an undefined side makes the comparison false, and not the whole expression.
      const sides = args.map((side) => this.term(side, into));
      const value = this.result(at, (out) => ({ op: 'call', callee, args: sides, out }), into);
      this.add({ op: 'test', value }, at, into);
    } else if (args.length === callee.arity + 1 && callee !== BUILTINS.get('print')) {
      this.unify(this.call(call, callee, args.slice(0, -1), into), this.term(args.at(-1) as Term), at, into);
    } else this.add({ op: 'test', value: this.call(call, callee, args, into) }, at, into);
  }

  private expression(expression: Expression, at: Place, into: Step[]): void {
    switch (expression.kind) {
      case 'term':
        if (expression.term.kind === 'call') return this.callExpression(expression.term, into);
        return this.add({ op: 'test', value: this.term(expression.term, into) }, at, into);
      case 'unify':
        return this.unify(this.term(expression.left, into), this.term(expression.right, into), at, into);
      case 'assign': {
        const { left } = expression;
        if (left.kind !== 'name' && (left.kind !== 'collection' || left.type === 'set')) {
          throw new RegoError(
            'rego_compile_error',
            `cannot assign to ${namesOf(left)?.join('.') ?? `a ${left.kind}`}`,
            at,
          );
        }
        const right = this.term(expression.right);
        this.scope.declare([left]);
        return this.unify(this.term(left), right, at);
      }
      case 'declare':
        return this.scope.declare(expression.names);
      case 'some': {
        const base = this.term(expression.domain);
        const key: Variable = { kind: 'variable', at };
        const value = this.result(at, (out) => ({ op: 'lookup', base, path: [key], closed: false, out }));
        return this.bindMember(expression, key, value, at);
      }
      case 'every': {
        const domain = this.term(expression.domain);
        const [key, value]: [Variable, Variable] = [
          { kind: 'variable', at },
          { kind: 'variable', at },
        ];
        const inner = this.nested();
        inner.bindMember(expression, key, value, at);
        return this.add({ op: 'every', domain, key, value, body: inner.body(expression.body).steps }, at);
      }
      case 'not': {
        const body: Step[] = [];
        this.closed = true;
        this.expression(expression.expression, at, body);
        this.closed = false;
        return this.add({ op: 'not', body, closed: true }, at);
      }
      case 'none':
        return this.add({ op: 'not', body: this.nested().body(expression.body).steps, closed: !expression.braced }, at);
    }
  }

  private bindMember(
    patterns: { key: Term | undefined; value: Term },
    key: Variable,
    value: Variable,
    at: Place,
  ): void {
    this.scope.declare(patterns.key ? [patterns.key, patterns.value] : [patterns.value]);
    if (patterns.key) this.unify(this.term(patterns.key), key, at);
    this.unify(this.term(patterns.value), value, at);
  }
}
