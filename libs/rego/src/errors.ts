/** A spot in one of a program's sources, which are numbered in the order given. */
export interface Place {
  readonly source: number;
  readonly offset: number;
}

/** OPA's names. Those that start with `rego_` refuse a program, and those with `eval_` end an evaluation. */
export type ErrorCode =
  | 'rego_parse_error'
  | 'rego_compile_error'
  | 'rego_type_error'
  | 'rego_unsafe_var_error'
  | 'rego_recursion_error'
  | 'eval_conflict_error'
  | 'eval_builtin_error'
  | 'eval_cancel_error';

export class RegoError extends Error {
  constructor(
    readonly code: ErrorCode,
    readonly reason: string,
    readonly at?: Place,
  ) {
    super(`${code}: ${reason}`);
  }
}

/** A built-in's refusal of its operands, which makes the call undefined. Policies rely on that, so it takes no stack. */
export class BuiltinFailure {
  constructor(readonly message: string) {}
}

export function fail(message: string): never {
  throw new BuiltinFailure(message);
}
