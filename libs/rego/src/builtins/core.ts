// Comparison, membership and types.
import { RegoError, fail } from '../errors.ts';
import { spend, STEP_WORK } from '../meter.ts';
import { parseNumber } from '../values/numbers.ts';
import { join, show } from '../values/print.ts';
import {
  ANY,
  ARRAY,
  BOOLEAN,
  describeType,
  either,
  ITEMS,
  NULL,
  NUMBER,
  OBJECT,
  SET,
  STRING,
  typeOf,
  type Type,
} from '../values/types.ts';
import { compare, equal, get, isArray, isObject, keysOf, RegoSet, type Value } from '../values/value.ts';
import { builtin, deprecated, itemsOf, type Library, type Signature } from './builtin.ts';

const ordering = (holds: (order: number) => boolean): Signature =>
  builtin([ANY, ANY], BOOLEAN, (a, b) => holds(compare(a, b)));
const is = (type: Type): Signature => builtin([ANY], BOOLEAN, (value) => typeOf(value) === type);
const cast = (type: Type): Signature =>
  deprecated(
    builtin([ANY], type, (value) => (typeOf(value) === type ? value : fail(`operand 1 must be ${describeType(type)}`))),
  );
const asItems = (value: Value): readonly Value[] =>
  typeOf(value) & ITEMS ? itemsOf(value as RegoSet) : fail('operand 1 must be array or set');

function isMember(value: Value, collection: Value): boolean {
  if (collection instanceof RegoSet) return collection.has(value);
  if (isArray(collection)) return (spend(collection.length * STEP_WORK), collection.some((item) => equal(item, value)));
  return isObject(collection) && keysOf(collection).some((key) => equal(get(collection, key) as Value, value));
}

function toNumber(value: Value): Value {
  if (typeof value !== 'string') return value === null || typeof value === 'boolean' ? Number(value) : value;
  return (Number.isFinite(Number(value)) ? parseNumber(value) : undefined) ?? fail('the text is not a number');
}

/** A part is text, or the set of an expression's values. */
function templatePart(part: Value): string {
  if (!(part instanceof RegoSet)) return typeof part === 'string' ? part : show(part);
  if (part.members.length > 1)
    throw new RegoError('eval_conflict_error', 'template-strings must not produce multiple outputs');
  const [value = '<undefined>'] = part.members;
  return typeof value === 'string' ? value : show(value);
}

export const CORE: Library = {
  equal: builtin([ANY, ANY], BOOLEAN, equal),
  neq: builtin([ANY, ANY], BOOLEAN, (a, b) => !equal(a, b)),
  lt: ordering((order) => order < 0),
  lte: ordering((order) => order <= 0),
  gt: ordering((order) => order > 0),
  gte: ordering((order) => order >= 0),
  'internal.member_2': builtin([ANY, ANY], BOOLEAN, isMember),
  'internal.member_3': builtin([ANY, ANY, ANY], BOOLEAN, (key, value, collection) => {
    const held = get(collection, key);
    return held !== undefined && equal(held, value);
  }),
  'internal.template_string': builtin([ARRAY], STRING, (parts) => join(parts.map(templatePart))),
  // Neither has anywhere to write. A call of `print` is dropped with its arguments.
  print: builtin([], BOOLEAN, () => true),
  trace: builtin([STRING], BOOLEAN, () => true),

  is_null: is(NULL),
  is_boolean: is(BOOLEAN),
  is_number: is(NUMBER),
  is_string: is(STRING),
  is_array: is(ARRAY),
  is_object: is(OBJECT),
  is_set: is(SET),
  type_name: builtin([ANY], STRING, (value) => describeType(typeOf(value))),
  to_number: builtin([either(either(NULL, BOOLEAN), either(NUMBER, STRING))], NUMBER, toNumber),
  cast_null: cast(NULL),
  cast_boolean: cast(BOOLEAN),
  cast_string: cast(STRING),
  cast_object: cast(OBJECT),
  cast_array: deprecated(builtin([ANY], ARRAY, asItems)),
  cast_set: deprecated(builtin([ANY], SET, (value) => new RegoSet(asItems(value)))),
};
