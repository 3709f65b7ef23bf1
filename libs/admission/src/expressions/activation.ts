import {
  authorizerValue,
  CelError,
  isError,
  LazyFields,
  resourceCheckValue,
  type Authorize,
  type Bindings,
  type Meter,
  type Program,
  type Result,
  type TraceStep,
  type Value,
} from '@usher/cel';
import type { JsonObject } from '@usher/json';
import type { AdmissionRequest } from '@usher/api';
import type { Lookups } from '../lookups.ts';
import type { Expression, Scope, Variable } from './compiler.ts';
import type { Evaluated, Memo } from './evaluated.ts';
import { namespaceValue, requestValue } from './inputs.ts';

/** Upstream's budgets: for the validations of one binding with their messages, and for one list of matchConditions. */
export const COST_BUDGET = 10_000_000;
export const CONDITIONS_COST_BUDGET = 2_500_000;

export const OUT_OF_BUDGET =
  'validation failed due to running out of cost budget, no further validation rules will be run';

/** What a kind of expression can see when it runs. */
export interface View {
  readonly namespace: 'null' | 'trimmed' | 'whole';
  readonly authorizer: boolean;
}

export const VIEWS = {
  conditions: { namespace: 'null', authorizer: true },
  validations: { namespace: 'trimmed', authorizer: true },
  messages: { namespace: 'trimmed', authorizer: false },
  annotations: { namespace: 'whole', authorizer: false },
  mutation: { namespace: 'whole', authorizer: true },
} as const satisfies Record<string, View>;

/** The review, as far as expressions need it. */
export interface ActivationHost {
  readonly lookups: Lookups;
  costSinceTurn: number;
}

let activations = 0;

const CYCLE = new CelError('the variable refers to itself');

/**
 * The bindings of CEL for one state of one request. Expressions run in frames: a frame is one list of expressions
 * under one budget. As upstream, each frame pays once for each variable that it reads. Unlike upstream, a variable
 * or a test that is the same for every policy is computed once per request, and its cost is charged to each.
 */
export class Activation {
  readonly source: AdmissionRequest;
  readonly object: JsonObject | null;
  readonly oldObject: JsonObject | null;
  params: JsonObject | null = null;
  /** Negative once the frame's budget has run out; results then mean nothing. */
  remaining = 0;

  readonly #id = ++activations;
  readonly #review: ActivationHost;
  readonly #meter: Meter = { remaining: 0 };
  #scope: Scope | undefined;
  #view: View = VIEWS.conditions;
  #frame = 0;
  #request: JsonObject | undefined;
  #namespace: JsonObject | undefined;
  #fields: LazyFields | undefined;
  #evaluated: Map<Variable, Evaluated> | undefined;
  /** The variable whose expression is running. */
  #reader: Evaluated | undefined;

  constructor(source: AdmissionRequest, review: ActivationHost) {
    this.source = source;
    this.object = source.object ?? null;
    this.oldObject = source.oldObject ?? null;
    this.#review = review;
  }

  beginFrame(scope: Scope, view: View, params: JsonObject | null, budget: number): void {
    if (scope !== this.#scope) this.#fields = undefined;
    if (view !== this.#view) this.#namespace = undefined;
    this.#scope = scope;
    this.#view = view;
    this.#frame++;
    this.params = params;
    this.remaining = budget;
  }

  /** An error is worded as upstream words it. Check `remaining` first. */
  evaluate(expression: Expression): Result {
    const { memo } = expression;
    if (memo?.activation === this.#id) memo.isRepeated = true;
    if (memo?.isRepeated) return this.#remembered(expression, memo);
    if (memo) memo.activation = this.#id;
    return this.#run(expression);
  }

  #remembered(expression: Expression, memo: Memo): Result {
    if (memo.activation === this.#id && memo.evaluated) {
      this.#charge(memo.evaluated);
      return memo.evaluated.result;
    }
    const evaluated: Evaluated = { result: CYCLE, cost: 0, reads: undefined, frame: this.#frame };
    const budget = this.remaining;
    this.#reader = evaluated;
    try {
      evaluated.result = this.#run(expression);
    } finally {
      this.#reader = undefined;
    }
    evaluated.cost = budget - this.#meter.remaining;
    memo.activation = this.#id;
    // Past the budget, it was cut short.
    memo.evaluated = this.remaining >= 0 ? evaluated : undefined;
    return evaluated.result;
  }

  #run({ program, problem }: Expression): Result {
    return program ? this.evaluateAnew(program) : new CelError(`compilation error: ${problem}`);
  }

  /** `evaluate`, for an expression that no other policy shares. */
  evaluateAnew(program: Program): Result {
    const budget = this.remaining;
    this.#meter.remaining = budget;
    const result = program.evaluate(this as unknown as Bindings, this.#meter);
    this.#spend(budget - this.#meter.remaining);
    return isError(result)
      ? new CelError(`expression '${program.source}' resulted in error: ${result.message}`)
      : result;
  }

  /** Runs an expression again, free of charge, for the values that decided its result. */
  explain({ program }: Expression): readonly TraceStep[] {
    const { remaining } = this;
    const causes = program?.trace(this as unknown as Bindings).causes ?? [];
    this.remaining = remaining;
    return causes;
  }

  /** The JSON that expressions have been given so far. */
  inputs(): (JsonObject | null | undefined)[] {
    return [this.object, this.oldObject, this.params, this.#request, this.#namespace];
  }

  get request(): JsonObject {
    return (this.#request ??= requestValue(this.source));
  }

  get namespaceObject(): JsonObject | null {
    const { namespace, kind } = this.source;
    if (this.#view.namespace === 'null' || !namespace || (kind.kind === 'Namespace' && kind.group === '')) return null;
    const trimmed = this.#view.namespace === 'trimmed';
    return (this.#namespace ??= namespaceValue(this.#review.lookups.namespace(namespace), trimmed));
  }

  get authorizer(): Value | undefined {
    return this.#view.authorizer ? authorizerValue(this.source.userInfo ?? {}, this.#authorize()) : undefined;
  }

  get 'authorizer.requestResource'(): Value | undefined {
    if (!this.#view.authorizer) return undefined;
    const { userInfo, requestResource, subResource, namespace, name } = this.source;
    const { group, resource } = requestResource ?? this.source.resource;
    const target = { group, resource, subresource: subResource ?? '', namespace: namespace ?? '', name: name ?? '' };
    return resourceCheckValue(userInfo ?? {}, this.#authorize(), target);
  }

  get variables(): LazyFields {
    return (this.#fields ??= new LazyFields('kubernetes.variables', this.#scope?.names ?? [], (name) =>
      this.#read(name),
    ));
  }

  #authorize(): Authorize {
    return (question) => this.#review.lookups.authorize(question);
  }

  #spend(cost: number): void {
    this.remaining -= cost;
    this.#review.costSinceTurn += cost;
  }

  #read(name: string): Result {
    const variable = this.#scope?.variables.get(name);
    if (!variable) return new CelError(`no such key: ${name}`);
    if (!variable.program) return new CelError(`composited variable "${name}" fails to compile: ${variable.problem}`);
    const reader = this.#reader;
    if (reader && !reader.reads?.includes(name)) (reader.reads ??= []).push(name);

    let evaluated = this.#evaluated?.get(variable);
    if (evaluated?.frame !== this.#frame) {
      if (this.remaining < 0) return new CelError(OUT_OF_BUDGET);
      if (evaluated && variable.shared) this.#charge(evaluated);
      else evaluated = this.#compute(variable);
    }
    const { result } = evaluated;
    return isError(result)
      ? new CelError(`composited variable "${name}" fails to evaluate: ${result.message}`)
      : result;
  }

  #charge(evaluated: Evaluated): void {
    evaluated.frame = this.#frame;
    this.remaining -= evaluated.cost;
    if (!evaluated.reads) return;
    for (const name of evaluated.reads) {
      const read = this.#evaluated?.get(this.#scope?.variables.get(name) as Variable);
      if (read && read.frame !== this.#frame) this.#charge(read);
    }
  }

  #compute(variable: Variable): Evaluated {
    const evaluated: Evaluated = { result: CYCLE, cost: 0, reads: undefined, frame: this.#frame };
    const known = (this.#evaluated ??= new Map()).set(variable, evaluated);
    const reader = this.#reader;
    const meter = { remaining: COST_BUDGET };
    let isReusable = false;
    this.#reader = evaluated;
    try {
      evaluated.result = variable.program?.evaluate(this as unknown as Bindings, meter) as Result;
      evaluated.cost = COST_BUDGET - meter.remaining;
      this.#spend(evaluated.cost);
      // Past the budget, the variables that it read were not computed.
      isReusable = this.remaining >= 0;
    } finally {
      this.#reader = reader;
      if (!isReusable) known.delete(variable);
    }
    return evaluated;
  }
}
