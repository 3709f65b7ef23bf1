// Types as sets of bits. They give the checks of a built-in's operands, at load where they are known and else at the call.
import type { RegoNumber } from './numbers.ts';
import { rankOf, TYPE_NAMES, type RegoObject, type RegoSet, type Value } from './value.ts';

/** `T` is only there for TypeScript. */
export type Type<T = unknown> = number & { readonly holds?: T };

export const NULL: Type<null> = 1;
export const BOOLEAN: Type<boolean> = 2;
export const NUMBER: Type<RegoNumber> = 4;
export const STRING: Type<string> = 8;
export const ARRAY: Type<readonly Value[]> = 16;
export const OBJECT: Type<RegoObject> = 32;
export const SET: Type<RegoSet> = 64;
export const ANY: Type<Value> = 127;

export function either<A, B>(one: Type<A>, other: Type<B>): Type<A | B> {
  return one | other;
}

export const ITEMS = either(ARRAY, SET);
export const COLLECTION = either(ITEMS, OBJECT);

export function typeOf(value: Value): Type {
  return 1 << rankOf(value);
}

export function describeType(type: Type): string {
  return TYPE_NAMES.filter((_, rank) => type & (1 << rank)).join(' or ');
}
