import type { Environment } from '../environment.ts';
import { types, type Type } from '../types.ts';

const { dyn, int, timestamp, duration } = types;

/** The types that an expression can name, as in `type(x) == int`. */
const NAMED_TYPES = new Map(
  [
    ...[types.bool, int, types.uint, types.double, types.string, types.bytes, types.null, timestamp, duration],
    ...[types.list(dyn), types.map(dyn, dyn), types.optional(dyn), { ...types.type(dyn), parameters: [] }],
    ...[types.opaque('net.IP'), types.opaque('net.CIDR')],
  ].map((type) => [type.name, type]),
);

export function namedType(environment: Environment, name: string): Type | undefined {
  if (environment.objectLiterals) {
    if (name === 'JSONPatch') return types.jsonPatch;
    if (name === 'Object' || name.startsWith('Object.')) return types.object(name);
  }
  return NAMED_TYPES.get(name) ?? environment.vocabulary.types.get(name);
}

const SHORT_NAMES = new Map([
  ['null_type', 'null'],
  [timestamp.name, 'timestamp'],
  [duration.name, 'duration'],
]);

/** As the checker's messages print a type. */
export function shownType({ name, parameters }: Type): string {
  return parameters.length ? `${name}(${parameters.map(shownType).join(', ')})` : (SHORT_NAMES.get(name) ?? name);
}

export function typeMismatch(expected: Type, actual: Type): string {
  return `expected type '${shownType(expected)}' but found '${shownType(actual)}'`;
}
