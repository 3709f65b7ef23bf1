import type { Run } from '../runtime/run.ts';
import { typeParameter, types, type Type } from '../types.ts';
import { CelError, isInt, isList, isMap, typeNameOf, type Boxed, type Result, type Value } from '../values.ts';

/** Takes the arguments, the receiver first, and then the `Run`. */
export type Implementation = (...args: never[]) => Result;
type Cost = (...args: never[]) => number;

export interface Options {
  /** Upstream's price, charged before the call. The default is 1. */
  readonly cost?: Cost;
  /** The price instead, if the checker could tell that this overload is meant. */
  readonly costIfResolved?: Cost;
  /** The implementation takes any values, and serves every overload of its function. */
  readonly unguarded?: boolean;
  /** The same arguments may give another result, so a call on constants is not made ahead of time. */
  readonly varies?: boolean;
  /** The error for arguments of the wrong types, where it is not the usual one. */
  readonly mismatch?: (first: Value) => CelError;
  /** Prepares for the arguments that are constant. The implementation that it gives charges its own cost. */
  readonly specialize?: (constants: readonly (Value | undefined)[]) => Implementation | CelError | undefined;
}

export interface Overload extends Options {
  readonly name: string;
  readonly isMethod: boolean;
  readonly isGeneric: boolean;
  readonly parameters: readonly Type[];
  readonly result: Type;
  /** Absent for syntax that the compiler turns into control flow. */
  readonly implementation?: Implementation;
}

/** What a call has been resolved to. */
export interface Callee {
  name: string;
  /** The overloads that the static types allow. */
  candidates?: readonly Overload[];
  /** The one candidate's implementation, prepared for a constant argument. */
  specialized?: Implementation;
}

export const A = typeParameter('A');
export const B = typeParameter('B');

const isGeneric = (type: Type): boolean => type.kind === 'parameter' || type.parameters.some(isGeneric);

type Declare = (
  name: string,
  parameters: Type[],
  result: Type,
  implementation?: Implementation,
  options?: Options,
) => Overload;

function declarer(isMethod: boolean): Declare {
  return (name, parameters, result, implementation, options) => ({
    name,
    isMethod,
    isGeneric: isGeneric(result) || parameters.some(isGeneric),
    parameters,
    result,
    implementation,
    ...options,
  });
}

export const func = declarer(false);
export const method = declarer(true);

/** As in cel-go, the first item stands for a whole list. */
export function hasType(value: Value, type: Type): boolean {
  if (type.kind === 'dyn' || type.kind === 'parameter') return true;
  if (type.kind === 'map') return isMap(value);
  if (type.kind === 'list')
    return isList(value) && (value.length === 0 || hasType(value[0] as Value, type.parameters[0] as Type));
  return type.name === 'int' ? isInt(value) : typeNameOf(value) === type.name;
}

export function noSuchOverload(name: string, args: readonly Value[]): CelError {
  return new CelError(`no such overload: ${name}(${args.map(typeNameOf).join(', ')})`);
}

export function costOf(call: Callee, overload: Overload): Cost | undefined {
  return (call.candidates?.length === 1 ? overload.costIfResolved : undefined) ?? overload.cost;
}

export function mismatchOf(call: Callee, args: readonly Value[]): CelError {
  return call.candidates?.[0]?.mismatch?.(args[0] as Value) ?? noSuchOverload(call.name, args);
}

/** Chooses among a call's candidates by the values at hand, and charges for it. */
export function invoke(call: Callee, args: readonly Value[], run: Run): Result {
  const all = [...args, run] as never[];
  if (call.specialized) return call.specialized(...all);
  const overload = call.candidates?.find(
    ({ unguarded, parameters }) => unguarded || parameters.every((type, index) => hasType(args[index] as Value, type)),
  );
  run.charge((overload && costOf(call, overload)?.(...all)) ?? 1);
  return overload?.implementation ? overload.implementation(...all) : mismatchOf(call, args);
}

/** The methods by which Kubernetes' own types are ordered. */
export function comparisons<T extends Boxed>(type: Type, compare: (left: T, right: T) => number): Overload[] {
  const order = (left: T, right: T, run: Run): number => {
    run.work(left.weight);
    return compare(left, right);
  };
  return [
    method('isGreaterThan', [type, type], types.bool, (left: T, right: T, run: Run) => order(left, right, run) > 0),
    method('isLessThan', [type, type], types.bool, (left: T, right: T, run: Run) => order(left, right, run) < 0),
    method('compareTo', [type, type], types.int, order),
  ];
}
