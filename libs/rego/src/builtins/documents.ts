// The built-ins that take paths into a document.
import { fail } from '../errors.ts';
import { ANY, ARRAY, ITEMS, OBJECT } from '../values/types.ts';
import { entriesOf, equal, get, isArray, isObject, objectOf, RegoSet, type Value } from '../values/value.ts';
import { ITEM_WORK, spend } from '../meter.ts';
import { builtin, itemsOf, type Library } from './builtin.ts';

type Path = readonly Value[];

/** A list of keys, or a JSON pointer that may lack its first slash. */
function parsePath(path: Value | undefined): Path {
  if (isArray(path)) return itemsOf(path);
  if (typeof path !== 'string') return fail('a path must be a string or an array');
  spend(path.length * ITEM_WORK);
  return path === ''
    ? []
    : path
        .replace(/^\/+/, '')
        .split('/')
        .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** What is left of the paths that start with `key`. */
function below(paths: Path[], key: Value, inArray: boolean): Path[] {
  spend(paths.reduce((sum, path) => sum + ITEM_WORK * (path.length + 1), 0));
  return paths
    .filter(([first]) => first !== undefined && equal(first, inArray ? String(key) : key))
    .map((path) => path.slice(1));
}

/** Keeps only, or drops only, what the paths name. */
function select(value: Value, paths: Path[], keeps: boolean): Value | undefined {
  if (paths.some(({ length }) => length === 0)) return keeps ? value : undefined;
  if (paths.length === 0) return keeps ? undefined : value;
  const entries = isObject(value)
    ? entriesOf(value)
    : isArray(value)
      ? [...value.entries()]
      : value instanceof RegoSet
        ? value.sorted().map((member) => [member, member] as const)
        : undefined;
  if (!entries) return value;
  const kept = entries.flatMap(([key, part]): [Value, Value][] => {
    const selected = select(part, below(paths, key, isArray(value)), keeps);
    return selected === undefined ? [] : [[key, selected]];
  });
  if (isObject(value)) return objectOf(kept);
  return isArray(value) ? kept.map(([, part]) => part) : new RegoSet(kept.map(([, part]) => part));
}

function selectPaths(object: Value, paths: readonly Value[], keeps: boolean): Value {
  return (
    select(
      object,
      paths.map(parsePath).filter(({ length }) => length > 0),
      keeps,
    ) ?? {}
  );
}

function keyIn(parent: Value | undefined, key: Value): Value {
  if (!isArray(parent) || typeof key !== 'string') return key;
  return key === '-' ? parent.length : /^(?:0|[1-9]\d*)$/.test(key) ? Number(key) : fail('an index is not a number');
}

function read(document: Value, path: Path): Value {
  return path.reduce<Value>((parent, key) => {
    const found = get(parent, keyIn(parent, key));
    return found === undefined ? fail('a path does not exist') : found;
  }, document);
}

/** Without a value, it removes. */
function edit(parent: Value, [first, ...rest]: Path, value: Value | undefined): Value {
  if (first === undefined) return value ?? null;
  spend(rest.length * ITEM_WORK);
  const key = keyIn(parent, first);
  const inserts = rest.length === 0 && value !== undefined;
  const held = inserts ? null : read(parent, [key]);
  const added = rest.length > 0 ? [edit(held, rest, value)] : value === undefined ? [] : [value];
  const isOther = (other: Value): boolean => !equal(other, key);
  if (isObject(parent))
    return objectOf([
      ...entriesOf(parent).filter(([name]) => isOther(name)),
      ...added.map((item) => [key, item] as const),
    ]);
  if (parent instanceof RegoSet && !(inserts && isOther(value)))
    return new RegoSet([...parent.members.filter(isOther), ...added]);
  if (!isArray(parent) || !Number.isInteger(key) || (key as number) < 0 || (key as number) > parent.length)
    return fail('a path does not exist');
  return itemsOf(parent).toSpliced(key as number, inserts ? 0 : 1, ...added);
}

function applyStep(document: Value, step: Value): Value {
  const path = parsePath(get(step, 'path'));
  const [op, given] = [get(step, 'op'), get(step, 'value')];
  if (op === 'remove') return edit(document, path, undefined);
  if (op === 'move' || op === 'copy') {
    const from = parsePath(get(step, 'from'));
    return edit(op === 'move' ? edit(document, from, undefined) : document, path, read(document, from));
  }
  if (given === undefined) return fail('an operation lacks its value');
  if (op === 'add' || op === 'replace')
    return edit(op === 'add' ? document : edit(document, path, undefined), path, given);
  return op === 'test' && equal(read(document, path), given)
    ? document
    : fail('an operation is unknown, or its test failed');
}

export const DOCUMENTS: Library = {
  'json.filter': builtin([OBJECT, ITEMS], ANY, (object, paths) => selectPaths(object, itemsOf(paths), true)),
  'json.remove': builtin([OBJECT, ITEMS], ANY, (object, paths) => selectPaths(object, itemsOf(paths), false)),
  'json.patch': builtin([ANY, ARRAY], ANY, (document, steps) => itemsOf(steps).reduce(applyStep, document)),
};
