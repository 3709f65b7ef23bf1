import { getOwn } from '@usher/json';
import table from '../generated/types.json';
import { parseFields } from './notation.ts';
import { lazyStruct, type Struct } from './types.ts';

/** The form of generated/types.json. */
export interface BuiltInTypes {
  /** `apps/v1 Deployment` to the name of its struct. */
  readonly kinds: Readonly<Record<string, string>>;
  /** Each struct's fields, as notation.ts writes them. */
  readonly structs: Readonly<Record<string, string>>;
}

const { kinds, structs }: BuiltInTypes = table;
const made = new Map<string, Struct>();

/** A struct that Usher does not know has no fields. */
export function builtInStruct(name: string): Struct {
  let struct = made.get(name);
  if (!struct) made.set(name, (struct = lazyStruct(name, () => parseFields(getOwn(structs, name) ?? '', builtInStruct))));
  return struct;
}

export function builtInType(apiVersion: string, kind: string): Struct | undefined {
  const name = getOwn(kinds, `${apiVersion} ${kind}`);
  return name === undefined ? undefined : builtInStruct(name);
}
