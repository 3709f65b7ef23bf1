import { keyText } from '../runtime/access.ts';
import { pricedSize } from '../runtime/compare.ts';
import { ITEM_WORK, type Run } from '../runtime/run.ts';
import { Duration, Timestamp } from '../runtime/time.ts';
import { types } from '../types.ts';
import { CelError, Optional, Struct, Uint, WholeDouble, type List, type Result, type Value } from '../values.ts';
import { A, B, func, method, type Overload } from './overload.ts';

const { bool, int, list, map, optional } = types;

function isZero(value: Value, run: Run): boolean {
  if (typeof value !== 'object' || value === null) return !value && !Number.isNaN(value);
  if (value instanceof Uint || value instanceof WholeDouble) return Number(value.value) === 0;
  if (value instanceof Duration) return value.nanos === 0n;
  if (value instanceof Timestamp) return value.toString() === '0001-01-01T00:00:00Z';
  return !(value instanceof Optional) && pricedSize(value instanceof Struct ? value.fields : value, run) === 0;
}

function unwrapAll(items: List, run: Run): Result {
  run.work(items.length * ITEM_WORK);
  const contents: Value[] = [];
  for (const item of items) {
    if (!(item instanceof Optional)) return new CelError(`value ${keyText(item)} is not optional`);
    if (item.value !== undefined) contents.push(item.value);
  }
  return contents;
}

export const optionalLibrary: readonly Overload[] = [
  func('optional.of', [A], optional(A), (value: Value) => new Optional(value)),
  func(
    'optional.ofNonZeroValue',
    [A],
    optional(A),
    (value: Value, run: Run) => new Optional(isZero(value, run) ? undefined : value),
  ),
  func('optional.none', [], optional(A), () => new Optional(undefined)),
  method('value', [optional(A)], A, ({ value }: Optional) =>
    value === undefined ? new CelError('optional.none() dereference') : value,
  ),
  method('hasValue', [optional(A)], bool, ({ value }: Optional) => value !== undefined),
  method('or', [optional(A), optional(A)], optional(A)),
  method('orValue', [optional(A), A], A),
  func('_[?_]', [list(A), int], optional(A)),
  func('_[?_]', [map(A, B), A], optional(B)),
  ...['_[?_]', '_[_]'].flatMap((name) => [
    func(name, [optional(list(A)), int], optional(A)),
    func(name, [optional(map(A, B)), A], optional(B)),
  ]),
  method('first', [list(A)], optional(A), (items: List) => new Optional(items[0])),
  method('last', [list(A)], optional(A), (items: List) => new Optional(items.at(-1))),
  func('optional.unwrap', [list(optional(A))], list(A), unwrapAll),
  method('unwrapOpt', [list(optional(A))], list(A), unwrapAll),
];
