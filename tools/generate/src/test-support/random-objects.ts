// Adds a few fields to an object, at random places of its OpenAPI schema: empty, null, misspelt or plausible.
import { referenceOf, shortName } from '@usher/objects';

const SPECIAL = {
  'api.resource.Quantity': [0, 1, 0.5, '1000m', '1024Mi', '0.0001', '12e6'],
  'util.intstr.IntOrString': [0, 1, '', '50%', 'http'],
  'meta.v1.Time': ['2030-01-01T00:00:00Z', '2030-01-01T02:00:00.5+02:00'],
  'meta.v1.MicroTime': ['2030-01-01T02:00:00.123456+02:00'],
  'meta.v1.FieldsV1': [{}],
  'pkg.runtime.RawExtension': [{}, { a: null, b: [] }],
};
const BY_NAME = {
  image: ['app', 'app:1', 'app:latest', 'host:5000/app', 'App'],
  kind: ['User', 'Group', 'ServiceAccount'],
  type: ['Container', 'Resource', 'Pods', 'a'],
  name: ['a', 'cpu'],
};

export function randomObjects(random, definitions) {
  const pick = (items) => items[Math.floor(random() * items.length)];

  /** Keeps what `value` has, and adds one leaf somewhere below it. */
  function grow(value, schema, key, depth) {
    const target = referenceOf(schema);
    const special = target && SPECIAL[shortName(target)];
    if (value === undefined && random() < 0.04) return null;
    if (special) return value ?? pick(special);
    if (target) return grow(value, definitions[target], key, depth);
    const stops = value == null && (depth > 10 || random() < 0.15);
    if (schema.type === 'array') {
      const [first, ...rest] = value ?? [];
      return stops ? [] : [grow(first, schema.items, key, depth + 1), ...rest];
    }
    if (schema.type === 'object' || schema.properties) {
      if (stops) return {};
      if (schema.properties && random() < 0.02) return { ...value, misspelt: true };
      const { properties = { [pick(['a', 'cpu'])]: schema.additionalProperties ?? {} } } = schema;
      const inner = pick(Object.keys(properties).filter((name) => !isLeftOut(name, depth)));
      // What is there already is where a valid object can grow.
      const present = Object.keys(value ?? {}).filter((name) => typeof value[name] === 'object' && name in properties);
      const chosen = present.length && random() < 0.6 ? pick(present) : inner;
      return chosen ? { ...value, [chosen]: grow(value?.[chosen], properties[chosen], chosen, depth + 1) } : value;
    }
    if (value != null) return value;
    if (schema.type === 'boolean') return random() < 0.5;
    if (schema.type === 'integer' || schema.type === 'number') return pick([0, 0, 1, 7]);
    if (schema.format === 'byte') return pick(['', 'YQ==']);
    if (schema.type === 'string') return random() < 0.35 ? '' : pick(schema.enum ?? BY_NAME[key] ?? ['a']);
    return {};
  }

  return (object, schema, fields) => Array.from({ length: fields }).reduce((each) => grow(each, schema, '', 0), object);
}

const isLeftOut = (name, depth) =>
  depth === 0 ? name === 'apiVersion' || name === 'kind' : name === 'managedFields' || name === 'resourceVersion';
