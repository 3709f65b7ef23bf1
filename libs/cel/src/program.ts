import { check, type Reads } from './check/checker.ts';
import { validate } from './check/validate.ts';
import { generate } from './compile/generate.ts';
import { instantiate, type Generated, type Instance } from './compile/instantiate.ts';
import { plan } from './compile/plan.ts';
import type { Environment } from './environment.ts';
import { Abandoned, IssueList, type Issue } from './issues.ts';
import { EXPRESSION_COST_LIMIT, LimitExceeded, Run } from './runtime/run.ts';
import { childrenOf, type Node } from './syntax/ast.ts';
import { parse } from './syntax/parser.ts';
import { TracingRun, type Trace } from './trace.ts';
import type { Type } from './types.ts';
import { CelError, type Result, type Value } from './values.ts';

/**
 * The budget that several evaluations share. Each subtracts its cost, and stops early when it runs out:
 * once `remaining` is negative, the caller must report that and ignore the result.
 */
export interface Meter {
  remaining: number;
  /** Told each evaluation's cost at upstream's prices. More is subtracted for one that did far more work than that. */
  readonly observe?: (cost: number) => void;
}

/** A value for each variable. A function is called at every read, so it does its own caching. Getters work too. */
export type Bindings = Readonly<Record<string, Value | (() => Result) | undefined>>;

export interface Program {
  readonly source: string;
  readonly resultType: Type;
  /** The declared variables that the expression names. */
  readonly variables: ReadonlySet<string>;
  /** The fields that it selects from a variable, or undefined if it also uses that variable whole. */
  fieldsRead(variable: string): ReadonlySet<string> | undefined;
  /** Its calls of a function, in no order. An argument is undefined unless it is a constant. */
  callsOf(name: string): readonly (readonly (Value | undefined)[])[];
  /** Generates the JavaScript now, which the first evaluation would otherwise wait for. */
  prepare(): void;
  /** Throws only what a binding or a host callback throws, such as a Suspension. Then the meter is not charged. */
  evaluate(bindings: Bindings, meter?: Meter): Result;
  /** A slower `evaluate` that also tells how the result came about. */
  trace(bindings: Bindings, meter?: Meter): Trace;
}

export type Compilation =
  | { readonly program: Program; readonly issues?: undefined }
  | {
      readonly program?: undefined;
      readonly issues: readonly Issue[];
      /**
       * All issues as cel-go prints them: `ERROR: <input>:1:4: …`, each with its line and a caret. For a well-typed
       * expression with a constant part that fails, it is `program instantiation failed: …` instead.
       */
      readonly message: string;
    };

/** Parses and checks. The JavaScript is generated at the first evaluation, which many programs never see. */
export function compile(environment: Environment, source: string): Compilation {
  const issues = new IssueList(source);
  let isPlanning = false;
  try {
    const root = parse(source, issues, environment.vocabulary.macros);
    const reads = issues.count === 0 ? check(root, environment, issues) : undefined;
    if (issues.count === 0) validate(root, issues);
    if (reads && issues.count === 0) {
      isPlanning = true;
      plan(root, issues);
      return { program: new CompiledProgram(source, root, reads) };
    }
  } catch (thrown) {
    if (!(thrown instanceof Abandoned)) throw thrown;
  }
  const sorted = issues.sorted();
  return { issues: sorted, message: isPlanning ? (sorted[0] as Issue).message : issues.display() };
}

/** Only the syntax, for a language that borrows it. */
export function parseExpression(source: string): { root?: Node; message?: string } {
  const issues = new IssueList(source);
  try {
    const root = parse(source, issues);
    if (issues.count === 0) return { root };
  } catch (thrown) {
    if (!(thrown instanceof Abandoned)) throw thrown;
  }
  return { message: issues.display() };
}

type Runnable = Pick<Instance, 'generated' | 'constants'>;

function limitOf(meter: Meter | undefined): number {
  return meter ? Math.max(0, Math.min(meter.remaining, EXPRESSION_COST_LIMIT)) : EXPRESSION_COST_LIMIT;
}

function execute({ generated, constants }: Runnable, bindings: Bindings, run: Run, meter: Meter | undefined): Result {
  let result: Result;
  try {
    result = generated(bindings, run, constants);
  } catch (thrown) {
    if (thrown instanceof LimitExceeded) result = new CelError('operation cancelled: actual cost limit exceeded');
    // Values that an expression nests thousands deep overflow the stack of whatever walks them.
    else if (thrown instanceof RangeError) result = new CelError(`internal error: ${thrown.message}`);
    else throw thrown;
  }
  if (meter) meter.remaining -= run.total;
  meter?.observe?.(run.cost);
  return result;
}

export class CompiledProgram implements Program {
  readonly resultType: Type;
  readonly variables: ReadonlySet<string>;
  /** Its instance's parts, here so that an evaluation fetches one object less. */
  generated: Generated | undefined;
  constants: readonly unknown[] | undefined;
  form: object | undefined;
  private traced: Instance | undefined;

  constructor(
    readonly source: string,
    private readonly root: Node,
    private readonly reads: Reads,
  ) {
    this.resultType = root.type as Type;
    this.variables = new Set(reads.keys());
  }

  fieldsRead(variable: string): ReadonlySet<string> | undefined {
    return this.reads.has(variable) ? this.reads.get(variable) : new Set();
  }

  callsOf(name: string): (Value | undefined)[][] {
    const within = (node: Node): (Value | undefined)[][] => [
      ...(node.kind === 'call' && node.name === name ? [node.args.map(({ constant }) => constant)] : []),
      ...childrenOf(node).flatMap(within),
    ];
    return within(this.root);
  }

  prepare(): void {
    if (!this.generated) Object.assign(this, instantiate(generate(this.root, false)));
  }

  evaluate(bindings: Bindings, meter?: Meter): Result {
    this.prepare();
    return execute(this as Runnable, bindings, new Run(limitOf(meter)), meter);
  }

  trace(bindings: Bindings, meter?: Meter): Trace {
    const run = new TracingRun(limitOf(meter));
    this.traced ??= instantiate(generate(this.root, true));
    return run.report(this.source, execute(this.traced, bindings, run, meter));
  }
}
