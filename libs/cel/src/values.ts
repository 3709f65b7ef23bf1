import { getOwn, setOwn } from '@usher/json';

/**
 * Run-time values. Parsed JSON is CEL as it stands: a safe integer or a bigint is an `int`, any other number a
 * `double`, an array a `list` and a plain object a `map`. What JSON cannot say extends `Boxed`.
 */
export type Value = null | boolean | number | bigint | string | List | PlainMap | Boxed;

/** A bigint only beyond the safe range, so that equal ints are `===`. */
export type Int = number | bigint;

export type List = readonly Value[];

export interface PlainMap {
  readonly [key: string]: Value;
}

export type AnyMap = PlainMap | KeyedMap;

/** What an evaluation gives. */
export type Result = Value | CelError;

/** A failed evaluation. It is returned, never thrown, and `message` is cel-go's wording. */
export class CelError {
  constructor(readonly message: string) {}
}

export const NO_SUCH_OVERLOAD = new CelError('no such overload');

export function isError(result: unknown): result is CelError {
  return result instanceof CelError;
}

export abstract class Boxed {
  abstract get typeName(): string;

  equals(other: Value): boolean | CelError {
    return this === other;
  }

  /** The work of comparing it, for a value that can be large. */
  get weight(): number {
    return 0;
  }

  /** As CEL source would write it. */
  describe(): string {
    return this.typeName;
  }
}

/** A double that would otherwise pass for an int. Make one with `double`. */
export class WholeDouble extends Boxed {
  constructor(readonly value: number) {
    super();
  }

  get typeName(): string {
    return 'double';
  }
}

export class Uint extends Boxed {
  constructor(readonly value: bigint) {
    super();
  }

  get typeName(): string {
    return 'uint';
  }
}

export class Bytes extends Boxed {
  constructor(readonly value: Buffer) {
    super();
  }

  get typeName(): string {
    return 'bytes';
  }
}

export class Optional extends Boxed {
  /** Undefined for `optional.none()`. */
  constructor(readonly value: Value | undefined) {
    super();
  }

  get typeName(): string {
    return 'optional_type';
  }
}

/** The value of `int` or `type(x)`. */
export class TypeValue extends Boxed {
  constructor(readonly name: string) {
    super();
  }

  get typeName(): string {
    return 'type';
  }

  override equals(other: Value): boolean {
    return other instanceof TypeValue && other.name === this.name;
  }

  override describe(): string {
    return this.name;
  }
}

/** The value of `Object{…}`, `Object.spec{…}` or `JSONPatch{…}`. `fields` holds only those that were set. */
export class Struct extends Boxed {
  constructor(
    readonly typeName: string,
    readonly fields: PlainMap,
  ) {
    super();
  }
}

/** An object whose fields are computed when read, such as `variables`. `read` does its own caching. */
export class LazyFields extends Boxed {
  constructor(
    readonly typeName: string,
    readonly names: readonly string[],
    readonly read: (name: string) => Result,
  ) {
    super();
  }
}

/** A map with a key that is not a string. Make one with `MapBuilder`. */
export class KeyedMap extends Boxed {
  constructor(readonly entries: ReadonlyMap<unknown, readonly [Value, Value]>) {
    super();
  }

  get typeName(): string {
    return 'map';
  }
}

/** `1`, `1u` and `1.0` are one key. */
function identity(key: Value): unknown {
  if (key instanceof WholeDouble) return key.value;
  if (key instanceof Uint) return int(key.value);
  return typeof key === 'number' && !Number.isSafeInteger(key) && Number.isInteger(key) ? BigInt(key) : key;
}

export class MapBuilder {
  private readonly entries = new Map<unknown, readonly [Value, Value]>();

  has(key: Value): boolean {
    return this.entries.has(identity(key));
  }

  /** An undefined value, from `?key: optional.none()`, removes the key. */
  set(key: Value, value: Value | undefined): void {
    if (value === undefined) this.entries.delete(identity(key));
    else this.entries.set(identity(key), [key, value]);
  }

  build(): AnyMap {
    const plain: Record<string, Value> = {};
    for (const [key, value] of this.entries.values()) {
      if (typeof key !== 'string') return new KeyedMap(this.entries);
      setOwn(plain, key, value);
    }
    return plain;
  }
}

export function int(value: bigint): Int {
  return value >= Number.MIN_SAFE_INTEGER && value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

export function double(value: number): number | WholeDouble {
  return Number.isSafeInteger(value) ? new WholeDouble(value) : value;
}

export function isInt(value: unknown): value is Int {
  return Number.isSafeInteger(value) || typeof value === 'bigint';
}

/** The number in a double, or undefined for any other value. */
export function doubleValue(value: Value): number | undefined {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? undefined : value;
  return value instanceof WholeDouble ? value.value : undefined;
}

export const isList = Array.isArray as (value: unknown) => value is List;

export function isPlainMap(value: unknown): value is PlainMap {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Boxed);
}

export function isMap(value: unknown): value is AnyMap {
  return isPlainMap(value) || value instanceof KeyedMap;
}

export function mapKeys(map: AnyMap): Value[] {
  return map instanceof KeyedMap ? Array.from(map.entries.values(), ([key]) => key) : Object.keys(map);
}

export function mapGet(map: AnyMap, key: Value): Value | undefined {
  if (map instanceof KeyedMap) return map.entries.get(identity(key))?.[1];
  return typeof key === 'string' ? getOwn(map, key) : undefined;
}

export function mapEntries(map: AnyMap): (readonly [Value, Value])[] {
  return map instanceof KeyedMap ? [...map.entries.values()] : Object.entries(map);
}

/** `int`, `string`, `list`, `null_type`, `JSONPatch`… */
export function typeNameOf(value: Value): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value !== 'object') return isInt(value) ? 'int' : 'double';
  if (value === null) return 'null_type';
  if (value instanceof Boxed) return value.typeName;
  return isList(value) ? 'list' : 'map';
}
