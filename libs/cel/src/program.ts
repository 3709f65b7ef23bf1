import type { Json } from '@usher/json';
import type { Environment } from './environment.ts';
import type { Type } from './types.ts';
import type { CelError, Result, Value } from './values.ts';

/** Upstream's limit for one evaluation. */
export const EXPRESSION_COST_LIMIT = 1_000_000;

/**
 * The budget that several evaluations share. Each subtracts its cost, and stops early when it runs out:
 * once `remaining` is negative, the caller must report that and ignore the result.
 */
export interface Meter {
  remaining: number;
}

/** A value for each variable. A function is called at every read, so it does its own caching. Getters work too. */
export type Bindings = Readonly<Record<string, Value | (() => Result) | undefined>>;

export interface Issue {
  /** In UTF-16 units from the start of the expression. */
  readonly offset: number;
  /** From 1, within the expression. */
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

export interface TraceStep {
  readonly start: number;
  readonly end: number;
  /** `source.slice(start, end)`. */
  readonly text: string;
  readonly value: Result;
}

export interface Trace {
  readonly result: Result;
  /** The last value of each sub-expression that ran, inner ones first. Literals are left out. */
  readonly steps: readonly TraceStep[];
  /** The few steps that decided the result, such as the item on which `all` failed and the operands compared. */
  readonly causes: readonly TraceStep[];
}

export interface Program {
  readonly source: string;
  readonly resultType: Type;
  /** The declared variables that the expression names. */
  readonly variables: ReadonlySet<string>;
  /** The fields that it selects from a variable, or undefined if it also uses that variable whole. */
  fieldsRead(variable: string): ReadonlySet<string> | undefined;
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
      /** All issues as cel-go prints them: `ERROR: <input>:1:4: …`, each with its line and a caret. */
      readonly message: string;
    };

export function compile(environment: Environment, source: string): Compilation {
  throw new Error("libs/cel is not implemented yet");
}
/** Objects and maps become JSON objects, at any depth. A value that JSON cannot hold is an error. */
export function toJson(value: Value): Json | CelError {
  throw new Error("libs/cel is not implemented yet");
}
/** A value as CEL source would write it, cut to about `maxLength` characters. */
export function formatValue(value: Result, maxLength?: number): string {
  throw new Error("libs/cel is not implemented yet");
}
/** `int`, `string`, `list`, `null_type`, `JSONPatch`… */
export function typeNameOf(value: Value): string {
  throw new Error("libs/cel is not implemented yet");
}

export interface AuthorizerUser {
  readonly username?: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface AuthorizerResource {
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
}

/** One `check(verb)`. It has either `path` or `resource`; selectors are raw text. `canonicalJson` makes a cache key. */
export interface AuthorizerQuestion {
  readonly user: AuthorizerUser;
  readonly verb: string;
  readonly path?: string;
  readonly resource?: AuthorizerResource & { readonly fieldSelector?: string; readonly labelSelector?: string };
}

export interface AuthorizerAnswer {
  readonly allowed: boolean;
  readonly reason?: string;
  readonly error?: string;
}

/** Answers from its cache, or throws a Suspension. */
export type Authorize = (question: AuthorizerQuestion) => AuthorizerAnswer;

/** The value of `authorizer`. */
export function authorizerValue(user: AuthorizerUser, authorize: Authorize): Value {
  throw new Error("libs/cel is not implemented yet");
}
/** The value of `authorizer.requestResource`. */
export function resourceCheckValue(user: AuthorizerUser, authorize: Authorize, resource: AuthorizerResource): Value {
  throw new Error("libs/cel is not implemented yet");
}
