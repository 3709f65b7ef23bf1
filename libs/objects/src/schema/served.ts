import type { GroupVersionKind } from '@usher/api';
import { builtInStruct } from './built-in.ts';
import { definitionOf, typesOfDefinitions, type Definitions } from './openapi.ts';
import type { Struct, Type } from './types.ts';

const holdsStruct = (type: Type): boolean => ('items' in type ? holdsStruct(type.items) : type.form === 'struct');

/** A kind with the fields that a cluster's OpenAPI gives it. Those that Usher knows too keep their defaults. */
export function servedType(definitions: Definitions, kind: GroupVersionKind): Struct | undefined {
  const name = definitionOf(definitions, kind);
  if (name === undefined) return undefined;
  const type = typesOfDefinitions(definitions, (field, struct, key) => {
    const known = builtInStruct(struct).fields.get(key);
    return !known ? field : holdsStruct(field.type) ? { ...known, type: field.type } : known;
  })(name);
  return type.form === 'struct' ? type : undefined;
}
