import { getOwn, type Json } from '@usher/json';

/** What structured merge needs to know of a value: the forms that it may take. */
export interface Shape {
  readonly scalar?: 'string' | 'numeric' | 'boolean' | 'any';
  readonly list?: ListShape;
  readonly map?: MapShape;
}

export interface ListShape {
  readonly items: ShapeRef;
  /** The fields that identify an item, sorted. Empty for a set of scalars, and absent for an atomic list. */
  readonly keys?: readonly string[];
  /** What an absent key field stands for. */
  readonly defaults?: Readonly<Record<string, Json>>;
}

export interface MapShape {
  readonly fields?: Readonly<Record<string, ShapeRef>>;
  /** The shape of undeclared fields, if any are allowed. */
  readonly values?: ShapeRef;
  readonly atomic?: boolean;
}

/** A shape, its name, or its name with another `atomic`. */
export type ShapeRef = Shape | string | { readonly ref: string; readonly atomic: boolean };

export type NamedShapes = Readonly<Record<string, Shape>>;

/** How objects of one kind are merged. */
export interface MergeSchema {
  readonly root: ShapeRef;
  readonly named: NamedShapes;
}

const COMMON: NamedShapes = {
  string: { scalar: 'string' },
  numeric: { scalar: 'numeric' },
  boolean: { scalar: 'boolean' },
  scalar: { scalar: 'any' },
  /** Any value, replaced whole. */
  opaque: { scalar: 'any', list: { items: 'opaque' }, map: { values: 'opaque', atomic: true } },
  /** Any value: maps are merged and lists replaced. */
  deduced: { scalar: 'any', list: { items: 'opaque' }, map: { values: 'deduced' } },
};

export function resolve(ref: ShapeRef, named: NamedShapes): Shape {
  if (typeof ref === 'string') {
    const shape = getOwn(COMMON, ref) ?? getOwn(named, ref);
    if (!shape) throw new Error(`the merge schema has no type ${ref}`);
    return shape;
  }
  if (!('ref' in ref)) return ref;
  const shape = resolve(ref.ref, named);
  return shape.map ? { ...shape, map: { ...shape.map, atomic: ref.atomic } } : shape;
}

export function fieldOf(map: MapShape, key: string): ShapeRef | undefined {
  return map.fields && getOwn(map.fields, key);
}
