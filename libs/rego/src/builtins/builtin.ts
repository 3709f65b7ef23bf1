import { BuiltinFailure, fail, RegoError } from '../errors.ts';
import { ITEM_WORK, spend, STEP_WORK } from '../meter.ts';
import { integerOf, isNumber, type RegoNumber } from '../values/numbers.ts';
import { ANY, BOOLEAN, describeType, typeOf, type Type } from '../values/types.ts';
import { isArray, type RegoSet, type Value } from '../values/value.ts';

export const CALL_WORK = STEP_WORK * 2;

export interface Clock {
  /** Nanoseconds since 1970. It stands still during an evaluation. */
  now(): bigint;
}

export interface Signature {
  params: readonly Type[];
  result: Type;
  /** Gets operands of the right types. It calls `fail`, or gives undefined, to have no result. */
  call(this: Clock, ...args: Value[]): Value | undefined;
  /** Refused in Rego v1. */
  deprecated?: boolean;
  /** The result is an array of solutions. */
  isRelation?: boolean;
}

export interface Builtin extends Signature {
  name: string;
  arity: number;
}

export type Library = Record<string, Signature>;

export function builtin<Params extends Value[]>(
  params: { [Index in keyof Params]: Type<Params[Index]> },
  result: Type,
  call: (this: Clock, ...args: NoInfer<Params>) => Value | undefined,
): Signature {
  return { params, result, call: call as Signature['call'] };
}

export const deprecated = (signature: Signature): Signature => ({ ...signature, deprecated: true });

/** The `is_valid` of a parser. */
export function accepts(parse: (text: string) => unknown, param: Type<Value> = ANY): Signature {
  return builtin([param], BOOLEAN, (text) => {
    try {
      return typeof text === 'string' && (parse(text), true);
    } catch (thrown) {
      if (thrown instanceof BuiltinFailure) return false;
      throw thrown;
    }
  });
}

/** Checks the operands, pays for reading the strings among them, and calls. Throws a `BuiltinFailure`. */
export function invoke({ params, call }: Builtin, clock: Clock, args: Value[]): Value | undefined {
  let work = CALL_WORK;
  for (let index = 0; index < params.length; index++) {
    const [arg, wanted] = [args[index] as Value, params[index] as Type];
    if (!(typeOf(arg) & wanted))
      fail(`operand ${index + 1} must be ${describeType(wanted)} but got ${describeType(typeOf(arg))}`);
    if (typeof arg === 'string') work += arg.length;
  }
  spend(work);
  return call.apply(clock, args);
}

/** Pays for a failure, which leaves a call undefined. Anything else goes on its way. */
export function absorb(thrown: unknown): undefined {
  if (!(thrown instanceof BuiltinFailure)) throw thrown;
  spend(500);
}

/** As a function that `with` can replace, or whose failure is an error. */
export function guarded(callee: Builtin, strict: boolean): (clock: Clock, ...args: Value[]) => Value | undefined {
  return (clock, ...args) => {
    try {
      return invoke(callee, clock, args);
    } catch (thrown) {
      if (!strict || !(thrown instanceof BuiltinFailure)) return absorb(thrown);
      throw new RegoError('eval_builtin_error', `${callee.name}: ${thrown.message}`);
    }
  };
}

export function asString(value: Value | undefined): string {
  return typeof value === 'string' ? value : fail('an operand must be a string');
}

export function asNumber(value: Value | undefined): RegoNumber {
  return isNumber(value) ? value : fail('an operand must be a number');
}

export function asInteger(value: Value | undefined): bigint {
  return integerOf(asNumber(value)) ?? fail('an operand must be an integer');
}

/** Go's `int`. */
export function asInt(value: Value | undefined): number {
  if (Number.isSafeInteger(value)) return value as number;
  const integer = asInteger(value);
  return BigInt.asIntN(64, integer) === integer ? Number(integer) : fail('an operand is out of range');
}

/** Pays for a pass over them. A set's come in order. */
export function itemsOf(collection: readonly Value[] | RegoSet): readonly Value[] {
  const items = isArray(collection) ? collection : collection.sorted();
  spend(items.length * ITEM_WORK);
  return items;
}

/** One string, or a collection of them. */
export function asStrings(value: string | readonly Value[] | RegoSet): string[] {
  return typeof value === 'string' ? [value] : itemsOf(value).map(asString);
}
