// The server decodes a built-in object into Go structs, defaults it and encodes it again before any policy sees it.
import { isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { defaultsOf, type SetDefaults } from './defaults/index.ts';
import { draftOf } from './draft.ts';
import { SCALARS } from './scalars.ts';
import type { Field, Struct, Type } from './schema/types.ts';
import type { Untouched } from './untouched.ts';

export type Path = (string | number)[];

/** A field that the server drops, with those that it knows there, or a value for which it refuses the object. */
export type Fault = { path: Path; known: string[] } | { path: Path; expected: string };

export interface Walk {
  readonly path: Path;
  /** Without it, unknown fields are kept: they may be newer than Usher. */
  readonly onFault: ((fault: Fault) => void) | undefined;
  readonly untouched?: Untouched | undefined;
}

/** What decoding asks of a struct, worked out once. */
interface Plan {
  absent: [string, Field][];
  setDefaults: SetDefaults | undefined;
}

const plans = new WeakMap<Struct, Plan>();

function planOf(struct: Struct): Plan {
  let plan = plans.get(struct);
  if (!plan) {
    const absent = [...struct.fields].filter(([, field]) => field.absent !== undefined);
    plans.set(struct, (plan = { absent, setDefaults: defaultsOf(struct.name) }));
  }
  return plan;
}

function isEmpty(value: Json, { form }: Type): boolean {
  if (form === 'list') return Array.isArray(value) && !value.length;
  if (form === 'map') return isJsonObject(value) && !Object.keys(value).length;
  return !value && form !== 'intorstring' && form !== 'any' && form !== 'either';
}

/** A value of the wrong type is left as it is, for a policy to trip over. */
function mistyped(value: Json, expected: string, { path, onFault }: Walk): Json {
  onFault?.({ path: [...path], expected });
  return draftOf(value);
}

function decodeAt(step: string | number, value: Json, type: Type, walk: Walk): Json {
  const { path, untouched } = walk;
  const outer = untouched?.old;
  if (untouched) untouched.old = untouched.counterpart(step, value);
  path.push(step);
  const decoded = decodeValue(value, type, walk);
  path.pop();
  if (untouched) untouched.old = outer;
  return decoded;
}

function decodeValue(value: Json, type: Type, walk: Walk): Json {
  switch (type.form) {
    case 'struct':
      if (value === null || isJsonObject(value)) return decodeStruct(value ?? {}, type, walk);
      return mistyped(value, 'a map', walk);
    case 'either':
      return isJsonObject(value) ? decodeStruct(value, type.items, walk) : draftOf(value);
    case 'list':
      if (Array.isArray(value)) return value.map((item, index) => decodeAt(index, item, type.items, walk));
      return value === null ? null : mistyped(value, 'a list', walk);
    case 'map': {
      if (!isJsonObject(value)) return value === null ? null : mistyped(value, 'a map', walk);
      const draft: JsonObject = {};
      for (const key of Object.keys(value)) setOwn(draft, key, decodeAt(key, value[key]!, type.items, walk));
      return draft;
    }
    default: {
      const { zero, decode, expected } = SCALARS[type.form];
      return value === null ? zero : (decode(value) ?? mistyped(value, expected, walk));
    }
  }
}

/** A draft of the struct. */
export function decodeStruct(value: JsonObject, struct: Struct, walk: Walk): JsonObject {
  const { fields } = struct;
  const draft: JsonObject = {};
  for (const key of Object.keys(value)) {
    const field = fields.get(key);
    const item = value[key]!;
    if (!field) {
      if (walk.onFault) walk.onFault({ path: [...walk.path, key], known: [...fields.keys()] });
      else setOwn(draft, key, draftOf(item));
    } else if (walk.untouched?.spares(key, item, field.type)) {
      draft[key] = item;
    } else if (item !== null) {
      const isText = typeof item === 'string' && field.type.form === 'string';
      const decoded = isText ? item : decodeAt(key, item, field.type, walk);
      if (field.keepsEmpty || !isEmpty(decoded, field.type)) draft[key] = decoded;
    }
  }
  const { absent, setDefaults } = planOf(struct);
  for (const [key, { type, absent: given }] of absent) {
    if (!Object.hasOwn(draft, key)) draft[key] = given ? decodeAt(key, given, type, walk) : given!;
  }
  setDefaults?.(draft, value);
  return draft;
}
