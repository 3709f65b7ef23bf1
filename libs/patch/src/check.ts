import { getOwn, isJsonObject, type Json, type JsonObject } from '@usher/json';
import { keyOf } from './list-keys.ts';
import { fieldOf, resolve } from './schema.ts';
import type { ListShape, MapShape, MergeSchema, NamedShapes, Shape, ShapeRef } from './schema.ts';

interface Walk {
  readonly named: NamedShapes;
  readonly found: string[];
}

/** Where an apply configuration departs from its schema. */
export function schemaErrors(configuration: JsonObject, { root, named }: MergeSchema): string[] {
  const walk: Walk = { named, found: [] };
  checkValue(configuration, root, '', walk);
  return walk.found;
}

/** The paths of the atomic values that an apply configuration sets. Like upstream, it looks in declared fields only. */
export function atomicPaths(configuration: JsonObject, { root, named }: MergeSchema): string[] {
  const walk: Walk = { named, found: [] };
  findAtomics(configuration, root, '', walk);
  return walk.found;
}

/**
 * The first changed value of `after` that has the wrong type, so that kube-apiserver could not decode the object.
 * Nulls and unknown fields pass, as they do there. Parts shared with `before` are not read.
 */
export function findWrongType(before: JsonObject, after: JsonObject, { root, named }: MergeSchema): string | undefined {
  const find = (old: Json | undefined, value: Json, ref: ShapeRef | undefined, path: string): string | undefined => {
    if (old === value || value === null || !ref) return undefined;
    const shape = resolve(ref, named);
    let problem = mismatch(value, shape);
    if (problem) return `${path}: ${problem}`;
    if (Array.isArray(value)) {
      const olds = Array.isArray(old) ? old : [];
      for (const [i, item] of value.entries()) problem ??= find(olds[i], item, shape.list!.items, `${path}[${i}]`);
    } else if (isJsonObject(value)) {
      const olds = isJsonObject(old) ? old : {};
      for (const [key, item] of Object.entries(value)) {
        problem ??= find(getOwn(olds, key), item, fieldOf(shape.map!, key) ?? shape.map!.values, `${path}.${key}`);
      }
    }
    return problem;
  };
  return find(before, after, root, '');
}

/** Says how a value has the wrong form. It names the value's type, never the value, which may be a Secret's. */
export function mismatch(value: Json, shape: Shape): string | undefined {
  const type = typeOf(value);
  if (type === 'list' || type === 'map' ? shape[type] : type !== 'null' && [type, 'any'].includes(shape.scalar ?? '')) {
    return undefined;
  }
  return `expected ${shape.map ? 'map' : shape.scalar ? SCALARS[shape.scalar] : 'list'}, got ${type}`;
}

const SCALARS = { string: 'string', numeric: 'numeric (int or float)', boolean: 'boolean', any: 'any scalar' };

function typeOf(value: Json): string {
  if (typeof value === 'object') return value === null ? 'null' : Array.isArray(value) ? 'list' : 'map';
  return typeof value === 'number' || typeof value === 'bigint' ? 'numeric' : typeof value;
}

function checkValue(value: Json, ref: ShapeRef, path: string, walk: Walk): void {
  const shape = resolve(ref, walk.named);
  const problem = mismatch(value, shape);
  if (problem) walk.found.push(`${path}: ${problem}`);
  else if (Array.isArray(value)) checkItems(value, shape.list!, path, walk);
  else if (isJsonObject(value)) checkFields(value, shape.map!, path, walk);
}

function checkItems(items: Json[], list: ListShape, path: string, walk: Walk): void {
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const key = list.keys ? keyOf(item, list) : `[${index}]`;
    if (typeof key !== 'string') return void walk.found.push(`${path}: element ${index}: ${key.problem}`);
    if (seen.has(key)) walk.found.push(`${path}: duplicate entries for key ${key}`);
    seen.add(key);
    checkValue(item, list.items, path + key, walk);
  }
}

function checkFields(object: JsonObject, map: MapShape, path: string, walk: Walk): void {
  for (const key of Object.keys(object)) {
    const field = fieldOf(map, key) ?? map.values;
    if (!field) return void walk.found.push(`${path}.${key}: field not declared in schema`);
    checkValue(object[key]!, field, `${path}.${key}`, walk);
  }
}

function findAtomics(value: Json, ref: ShapeRef, path: string, walk: Walk): void {
  if (typeof value !== 'object') return;
  const { list, map } = resolve(ref, walk.named);
  if (list && Array.isArray(value)) {
    if (!list.keys) walk.found.push(path);
    value.forEach((item, index) => findAtomics(item, list.items, `${path}[${index}]`, walk));
  } else if (map && isJsonObject(value)) {
    if (map.atomic) walk.found.push(path);
    for (const key of Object.keys(value)) {
      const field = fieldOf(map, key);
      if (field) findAtomics(value[key]!, field, `${path}.${key}`, walk);
    }
  }
}
