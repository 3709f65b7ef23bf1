/** A static type. Two types are the same when `typeName` prints them alike. */
export interface Type {
  readonly kind: TypeKind;
  readonly name: string;
  readonly parameters: readonly Type[];
  /** Of an object type. An object without declared fields takes any field, as `dyn`. */
  readonly fields?: Readonly<Record<string, Type>>;
}

export type TypeKind =
  'dyn' | 'error' | 'null' | 'primitive' | 'list' | 'map' | 'type' | 'opaque' | 'object' | 'parameter';

function make(kind: TypeKind, name: string, ...parameters: Type[]): Type {
  return { kind, name, parameters };
}

export const types = {
  dyn: make('dyn', 'dyn'),
  null: make('null', 'null_type'),
  bool: make('primitive', 'bool'),
  int: make('primitive', 'int'),
  uint: make('primitive', 'uint'),
  double: make('primitive', 'double'),
  string: make('primitive', 'string'),
  bytes: make('primitive', 'bytes'),
  timestamp: make('opaque', 'google.protobuf.Timestamp'),
  duration: make('opaque', 'google.protobuf.Duration'),
  list: (element: Type): Type => make('list', 'list', element),
  map: (key: Type, value: Type): Type => make('map', 'map', key, value),
  optional: (value: Type): Type => make('opaque', 'optional_type', value),
  type: (of: Type): Type => make('type', 'type', of),
  opaque: (name: string): Type => make('opaque', name),
  object: (name: string, fields?: Readonly<Record<string, Type>>): Type => ({ ...make('object', name), fields }),
  /** Of the variable `authorizer`. */
  authorizer: { ...make('object', 'kubernetes.authorization.Authorizer'), fields: {} } as Type,
  /** Of the variable `authorizer.requestResource`. */
  resourceCheck: { ...make('object', 'kubernetes.authorization.ResourceCheck'), fields: {} } as Type,
  /** Of `JSONPatch{…}`. */
  jsonPatch: {
    ...make('object', 'JSONPatch'),
    fields: {
      op: make('primitive', 'string'),
      from: make('primitive', 'string'),
      path: make('primitive', 'string'),
      value: make('dyn', 'dyn'),
    },
  } as Type,
};

/** The type of a part that failed to check. It fits everywhere, so one mistake is reported once. */
export const errorType: Type = make('error', '!error!');

export const typeParameter = (name: string): Type => make('parameter', name);

/** As cel-go's `Type.String()` prints it: `bool`, `list(JSONPatch)`, `null_type`. */
export function typeName(type: Type): string {
  return type.parameters.length === 0 ? type.name : `${type.name}(${type.parameters.map(typeName).join(', ')})`;
}

export function sameType(left: Type, right: Type): boolean {
  return (
    left === right ||
    (left.kind === right.kind &&
      left.name === right.name &&
      left.parameters.length === right.parameters.length &&
      left.parameters.every((parameter, index) => sameType(parameter, right.parameters[index] as Type)))
  );
}
