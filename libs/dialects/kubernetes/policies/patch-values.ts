// From the value of a mutation's expression to JSON. What kube-apiserver refuses is refused here too, so that a
// policy written against Usher also works as an API object.
import { isError, Struct, toJson, typeNameOf, type Value } from '@usher/cel';
import { isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { PatchError, type UncheckedStep } from '@usher/patch';

type PlainMap = Struct['fields'];

/** The JSON that the expression was given, such as `object`. */
type Inputs = () => readonly (Json | undefined)[];

const NOT_JSON = 'JSONPath valueExpression evaluated to a type that could not marshal to JSON';
const NOT_TYPED = 'error applying patch: failed to convert patch object to typed object';

const SCALARS = ['bool', 'int', 'double', 'string', 'optional_type'];
const CONFIGURATION_SCALARS = new Set(SCALARS);
const PATCH_SCALARS = new Set([...SCALARS, 'uint', 'bytes']);

export function toPatchSteps(value: Value, inputs: Inputs): UncheckedStep[] {
  if (!Array.isArray(value)) throw new PatchError('type mismatch: JSONPatchType.expression should evaluate to array');
  convert(value, NOT_JSON);
  const checker = new ObjectChecker(NOT_JSON, PATCH_SCALARS, inputs);
  return value.map((item: Value): UncheckedStep => {
    if (!(item instanceof Struct) || item.typeName !== 'JSONPatch') {
      const wanted = 'type mismatch: JSONPatchType.expression should evaluate to array of JSONPatch';
      throw new PatchError(`${wanted}, got element of ${typeNameOf(item)}`);
    }
    const { op = '', path = '', from, value: operand } = item.fields;
    return {
      op: op as Json,
      path: path as Json,
      from: (from || undefined) as Json | undefined,
      value: operand === undefined ? undefined : patchValue(operand, checker),
    };
  });
}

function patchValue(value: Value, checker: ObjectChecker): Json {
  if (value instanceof Struct) return checker.convert(value);
  // Protobuf's JSON writes an integer beyond 2^53 as a string, and upstream sends these values through it.
  if (typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return value.map((item: Value) => patchValue(item, checker));
  if (!isPlainMap(value)) return convert(value, NOT_JSON);
  const map: JsonObject = {};
  for (const [key, item] of Object.entries(value)) setOwn(map, key, patchValue(item, checker));
  return map;
}

export function toConfiguration(value: Value, inputs: Inputs): JsonObject {
  if (!(value instanceof Struct) || value.typeName === 'JSONPatch') {
    throw new PatchError(`unsupported return type from ApplyConfiguration expression: ${typeNameOf(value)}`);
  }
  return new ObjectChecker(NOT_TYPED, CONFIGURATION_SCALARS, inputs).convert(value) as JsonObject;
}

/** Call it before any other walk: it refuses a value that repeats its parts beyond any useful size. */
function convert(value: Value, context: string): Json {
  const json = toJson(value);
  if (isError(json)) throw new PatchError(`${context}: ${json.message}`);
  return json;
}

function isPlainMap(value: Value): value is PlainMap {
  return isJsonObject(value) && Object.getPrototypeOf(value) === Object.prototype;
}

function entriesOf(value: Value): [string | number, Value][] {
  if (Array.isArray(value)) return [...(value as Value[]).entries()];
  return isPlainMap(value) ? Object.entries(value) : [];
}

/** Checks an `Object{…}` and converts it. */
class ObjectChecker {
  readonly #context: string;
  readonly #scalars: ReadonlySet<string>;
  readonly #inputs: Inputs;
  #copied: Set<unknown> | undefined;

  constructor(context: string, scalars: ReadonlySet<string>, inputs: Inputs) {
    this.#context = context;
    this.#scalars = scalars;
    this.#inputs = inputs;
  }

  convert(object: Struct): Json {
    const json = convert(object, this.#context);
    const mismatches = misnamedTypes(object, object.typeName, []);
    if (mismatches.length > 0) throw new PatchError(`type mismatch: ${mismatches.join('\n')}`);
    this.#check(object, '', true);
    return json;
  }

  /** Upstream unwraps a list or map that the expression built only where it is the value of a field. */
  #check(value: Value, path: string, isField: boolean): void {
    if (value instanceof Struct) {
      for (const [name, field] of Object.entries(value.fields)) this.#check(field, `${path}.${name}`, true);
      return;
    }
    const type = typeNameOf(value);
    if (this.#scalars.has(type)) return;
    if (type !== 'list' && type !== 'map') this.#refuse(path, `an Object cannot hold a value of type ${type}`);
    if (!isField) {
      if (this.#isCopied(value)) return;
      this.#refuse(
        path,
        `a ${type} cannot be built directly inside a list or map`,
        'write it as Object.path.to.field{…}',
      );
    }
    const entries = entriesOf(value);
    if (entries.some(([, item]) => item === null) && this.#isCopied(value)) return;
    for (const [key, item] of entries)
      this.#check(item, typeof key === 'number' ? `${path}[${key}]` : `${path}.${key}`, false);
  }

  #refuse(path: string, cause: string, hint?: string): never {
    throw new PatchError(`${this.#context}: ${path}: ${cause}`, hint);
  }

  /** Whether a list or map comes from an input as it is, rather than being built by the expression. */
  #isCopied(value: Value): boolean {
    if (!this.#copied) {
      this.#copied = new Set();
      for (const input of this.#inputs()) collectContainers(input, this.#copied);
    }
    return this.#copied.has(value);
  }
}

function collectContainers(value: Json | undefined, found: Set<unknown>): void {
  if (typeof value !== 'object' || value === null) return;
  found.add(value);
  for (const child of Object.values(value)) collectContainers(child, found);
}

/** A nested object's type name must be its path from the outermost one; list indexes and map keys do not count. */
function misnamedTypes(value: Value, expected: string, found: string[]): string[] {
  if (value instanceof Struct) {
    if (value.typeName !== expected) {
      const rule = 'which matches field name path from root Object type';
      found.push(`unexpected type name "${value.typeName}", expected "${expected}", ${rule}`);
    }
    for (const [name, field] of Object.entries(value.fields)) misnamedTypes(field, `${expected}.${name}`, found);
  } else {
    for (const [, item] of entriesOf(value)) misnamedTypes(item, expected, found);
  }
  return found;
}
