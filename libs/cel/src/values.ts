/**
 * Run-time values. Parsed JSON is CEL as it stands: a safe integer or a bigint is an `int`, any other number a
 * `double`, an array a `list` and a plain object a `map`. What JSON cannot say extends `Boxed`.
 */
export type Value = null | boolean | number | bigint | string | readonly Value[] | PlainMap | Boxed;

export interface PlainMap {
  readonly [key: string]: Value;
}

/** What an evaluation gives. */
export type Result = Value | CelError;

/** A failed evaluation. It is returned, never thrown, and `message` is cel-go's wording. */
export class CelError {
  constructor(readonly message: string) {}
}

export function isError(result: unknown): result is CelError {
  return result instanceof CelError;
}

export abstract class Boxed {
  abstract get typeName(): string;

  equals(other: Value): boolean | CelError {
    return this === other;
  }
}

/** The value of `Object{…}`, `Object.spec{…}` or `JSONPatch{…}`. `fields` holds only those that were set. */
export class Struct extends Boxed {
  constructor(
    readonly typeName: string,
    readonly fields: PlainMap,
  ) {
    super();
  }
}

/** An object whose fields are computed when read, such as `variables`. `read` does its own caching. */
export class LazyFields extends Boxed {
  constructor(
    readonly typeName: string,
    readonly names: readonly string[],
    readonly read: (name: string) => Result,
  ) {
    super();
  }
}
