// Learns what OpenAPI does not say of a field by sending the server objects, and reading what it decoded them to.
import { isJsonObject, jsonEqual, type Json, type JsonObject } from '@usher/json';
import { apiVersionOf, type BuiltInResource, type Field, type Struct, type Type } from '@usher/objects';
import type { AuditedServer } from './server.ts';

/** Somewhere that a struct occurs in a kind. */
interface Place {
  struct: Struct;
  resource: BuiltInResource;
  path: (string | 0)[];
}

const EMPTY: Partial<Record<Type['form'], Json>> = {
  string: '',
  bytes: '',
  int32: 0,
  int64: 0,
  number: 0,
  bool: false,
  list: [],
  map: {},
};
const NANO = '1n';
const FILLED: Partial<Record<Type['form'], Json>> = {
  string: 'x',
  bytes: 'eA==',
  bool: true,
  time: '2000-01-01T00:00:00Z',
  microtime: '2000-01-01T00:00:00.000000Z',
  quantity: NANO,
  struct: {},
  either: {},
  any: {},
};

function filled(type: Type): Json {
  if (type.form === 'list') return [filled(type.items)];
  return type.form === 'map' ? { x: filled(type.items) } : (FILLED[type.form] ?? 7);
}

/** One place for each kind, and for each field that holds a struct: a struct's defaults may depend on its holder. */
export function placesOf(roots: readonly (readonly [BuiltInResource, Struct])[]): Place[] {
  const places = roots.map(([resource, struct]): Place => ({ struct, resource, path: [] }));
  const visited = new Set<Struct>();
  for (const { struct, resource, path } of places) {
    if (visited.has(struct)) continue;
    visited.add(struct);
    for (const [key, field] of struct.fields) {
      let { type } = field;
      const inner = [...path, key];
      for (; 'items' in type; type = type.items) if (type.form !== 'either') inner.push(type.form === 'list' ? 0 : 'x');
      if (type.form === 'struct') places.push({ struct: type, resource, path: inner });
    }
  }
  return places;
}

/** What the server makes of each value at its place. Undefined where it removes the whole struct. */
async function probe(server: AuditedServer, probes: [Place, JsonObject][]): Promise<(JsonObject | undefined)[]> {
  const answers = await server.decode(
    probes.map(([{ resource, path }, value]) => {
      const body = path.reduceRight<Json>((inner, step) => (step === 0 ? [inner] : { [step]: inner }), value);
      return { resource, object: { ...(body as JsonObject), apiVersion: apiVersionOf(resource), kind: resource.kind } };
    }),
  );
  return probes.map(([{ resource, path }], index) => {
    const answer = answers[index];
    if (!answer) throw new Error(`the server could not decode a ${resource.kind} with ${path.join('.')}`);
    const { apiVersion: _apiVersion, kind: _kind, ...fields } = answer;
    const found = path.reduce<Json | undefined>((outer, step) => (outer as JsonObject | undefined)?.[step], fields);
    return isJsonObject(found) ? found : undefined;
  });
}

function objectOf({ fields }: Struct, valueOf: (type: Type, key: string) => Json | undefined): JsonObject {
  const entries = Array.from(fields, ([key, { type }]) => [key, valueOf(type, key)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
}

/** The value that an absent field always got. Where they differ, only the empty one is no conditional default. */
function constantOf(type: Type, seen: (Json | undefined)[]): Json | undefined {
  if (!seen.length || seen.includes(undefined)) return undefined;
  // A struct's own fields bring its content.
  const values = seen.map((value) => (type.form === 'struct' && value ? {} : value));
  return values.every((value) => jsonEqual(value, values[0])) ? values[0] : values.find((value) => !value);
}

const inThousandths = (type: Type): Type =>
  type.form === 'map' ? { form: 'map', items: inThousandths(type.items) } : { form: 'milli' };

/** Each struct's fields, with their defaults and what becomes of their empty values. */
export async function learnFields(server: AuditedServer, places: Place[]): Promise<Map<Struct, Map<string, Field>>> {
  const bare = await probe(
    server,
    places.map((place) => [place, {}]),
  );
  const samples = new Map<Struct, { place: Place; whenBare: JsonObject[] }>();
  for (const [index, place] of places.entries()) {
    if (!bare[index]) continue;
    if (!samples.has(place.struct)) samples.set(place.struct, { place, whenBare: [] });
    samples.get(place.struct)!.whenBare.push(bare[index]);
  }

  const studies = Array.from(samples, ([struct, { place, whenBare }]) => {
    const absentValues = (key: string): (Json | undefined)[] => whenBare.map((each) => each[key]);
    // A default may hang on other fields, so each is tried again with all of those set.
    const doubtful = [...struct.fields]
      .filter(([key, { type, absent }]) => absent === undefined && constantOf(type, absentValues(key)))
      .map(([key]) => key);
    const values = [
      objectOf(struct, ({ form }) => EMPTY[form]),
      objectOf(struct, (type) => (JSON.stringify(filled(type)).includes(NANO) ? filled(type) : undefined)),
      ...doubtful.map((left) => objectOf(struct, (type, key) => (key === left ? undefined : filled(type)))),
    ];
    return { struct, place, absentValues, doubtful, values };
  });
  const probes = studies.flatMap(({ place, values }) => values.map((value): [Place, JsonObject] => [place, value]));
  const asked = probes.filter(([, value]) => Object.keys(value).length);
  const answers = new Map((await probe(server, asked)).map((answer, index) => [asked[index]![1], answer]));

  return new Map(
    studies.map(({ struct, absentValues, doubtful, values }) => {
      const [empty, tiny, ...alone] = values.map((value) => answers.get(value));
      const fields = Array.from(struct.fields, ([key, { type }]): [string, Field] => {
        const retried = alone[doubtful.indexOf(key)];
        const absent = constantOf(type, [...absentValues(key), ...(retried ? [retried[key]] : [])]);
        const keepsEmpty = type.form in EMPTY && jsonEqual(empty?.[key], EMPTY[type.form]);
        const rounded = key in values[1]! && JSON.stringify(tiny?.[key] ?? '').includes('"1m"');
        return [key, { type: rounded ? inThousandths(type) : type, keepsEmpty, absent }];
      });
      return [struct, new Map(fields)];
    }),
  );
}
