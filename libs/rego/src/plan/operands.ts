import type { CollectionType } from '../syntax/ast.ts';
import { get, isObject, keysOf, objectOf, RegoSet, type Value } from '../values/value.ts';
import { inPairs, type Operand } from './steps.ts';

export function constant(value: Value): Operand {
  return { kind: 'constant', value };
}

/** One of constants is built once, at load. */
export function collection(type: CollectionType, items: Operand[]): Operand {
  if (!items.every((item) => item.kind === 'constant')) return { kind: type, items };
  const values = items.map(({ value }) => value);
  return constant(type === 'array' ? values : type === 'set' ? new RegoSet(values) : objectOf(inPairs(values)));
}

/** Both sides may have unbound variables, as in `[x, 1] = [2, y]`, so collections are unified part by part. */
export function splitUnification(left: Operand, right: Operand): [Operand, Operand][] {
  if (left.kind === 'array' && right.kind === 'array' && left.items.length === right.items.length) {
    return left.items.flatMap((item, index) => splitUnification(item, right.items[index] as Operand));
  }
  if (left.kind === 'object' && right.kind === 'object' && left.items.length === right.items.length) {
    const [ones, others] = [positionsByKey(left.items), positionsByKey(right.items)];
    const pairs = isObject(ones) ? keysOf(ones).map((key) => [get(ones, key), get(others, key)]) : [];
    if (pairs.length * 2 === left.items.length && pairs.every(([, other]) => other !== undefined)) {
      return pairs.flatMap(([one, other]) =>
        splitUnification(left.items[one as number] as Operand, right.items[other as number] as Operand),
      );
    }
  }
  return [[left, right]];
}

/** Where the value of each constant key stands among an object's items. */
function positionsByKey(items: Operand[]): Value {
  return objectOf(
    inPairs(items).flatMap(([key], index) => (key.kind === 'constant' ? [[key.value, index * 2 + 1] as const] : [])),
  );
}
