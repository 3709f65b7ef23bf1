import { parseJson, stringifyJson } from '@usher/json';
import { BUILT_IN_RESOURCES } from '@usher/objects';
import { describe, expect, test } from 'vitest';
import { applyConfiguration, findWrongType, loadMergeSchemas } from './index.ts';
import { frozen } from './test-support/arbitraries.ts';

const schemas = await loadMergeSchemas();
const podSchema = schemas.builtIn({ group: '', version: 'v1', kind: 'Pod' });
const mergePod = (live, change) => applyConfiguration(frozen(live), frozen(change), podSchema);
const container = (fields) => ({ spec: { containers: [{ name: 'app', ...fields }] } });

test('every built-in resource has a schema', () => {
  expect(BUILT_IN_RESOURCES).toContainEqual({
    group: '',
    version: 'v1',
    kind: 'Node',
    resource: 'nodes',
    namespaced: false,
  });
  expect(BUILT_IN_RESOURCES.filter((resource) => !schemas.builtIn(resource))).toEqual([]);
  expect(schemas.builtIn({ group: 'autoscaling', version: 'v1', kind: 'Scale' })).toBeDefined();
  expect(schemas.builtIn({ group: 'example.com', version: 'v1', kind: 'Pod' })).toBeUndefined();
});

test.each([
  ['abc', 'x', 'abcx'],
  ['abc', 'xb', 'axbc'],
  ['abc', 'bx', 'abcx'],
  ['abc', 'ca', 'bca'],
  ['abc', 'xaycz', 'xabycz'],
  ['aba', 'a', 'ab'],
  ['aab', 'b', 'aab'],
  ['ab', '', 'ab'],
])('the set %s merged with %s is %s', (live, change, merged) => {
  const finalizers = (letters) => ({ metadata: { finalizers: [...letters] } });
  expect(mergePod(finalizers(live), finalizers(change))).toEqual(finalizers(merged));
});

test('a key field that is left out has its default', () => {
  const live = container({
    ports: [
      { containerPort: 53, protocol: 'UDP' },
      { containerPort: 53, protocol: 'TCP' },
    ],
  });
  expect(mergePod(live, container({ ports: [{ containerPort: 53, name: 'dns' }] }))).toEqual(
    container({
      ports: [
        { containerPort: 53, protocol: 'UDP' },
        { containerPort: 53, protocol: 'TCP', name: 'dns' },
      ],
    }),
  );
});

test('an object that already holds the configuration is returned itself', () => {
  const live = container({ image: 'a', env: [{ name: 'A', value: '1' }] });
  expect(mergePod(live, { kind: 'Other', ...container({ env: [{ name: 'A', value: '1' }] }) })).toBe(live);
});

test('fields that the schema lacks, int64s and __proto__ pass through', () => {
  const live = parseJson('{"spec":{"future":[null],"activeDeadlineSeconds":1},"metadata":{"labels":{}}}');
  const change = parseJson(
    '{"spec":{"activeDeadlineSeconds":9223372036854775807},"metadata":{"labels":{"__proto__":"x"}}}',
  );
  expect(stringifyJson(mergePod(live, change))).toBe(
    '{"spec":{"future":[null],"activeDeadlineSeconds":9223372036854775807},"metadata":{"labels":{"__proto__":"x"}}}',
  );
});

test("atomic values are refused in upstream's words, with the hint apart", () => {
  const change = { spec: { ...container({ args: [] }).spec, nodeSelector: {} } };
  expect(() => mergePod({}, change)).toThrow(
    expect.objectContaining({
      message:
        'invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: .spec.containers[0].args, .spec.nodeSelector',
      hint: expect.stringContaining('JSONPatch'),
    }),
  );
});

test.each([
  [container({ nope: 1 }), '.spec.containers[name="app"].nope: field not declared in schema'],
  [{ spec: { constructor: {} } }, '.spec.constructor: field not declared in schema'],
  [{ spec: { hostname: 1 } }, '.spec.hostname: expected string, got numeric'],
  [{ spec: null }, '.spec: expected map, got null'],
  [{ metadata: { finalizers: ['a', 'a'] } }, '.metadata.finalizers: duplicate entries for key [="a"]'],
  [container({ env: ['A'] }), 'element 0: associative list with keys may not have non-map elements'],
])('%j does not fit the schema', (change, message) => {
  expect(() => mergePod({}, change)).toThrow(message);
});

test('a wrong type is found only where the object changed', () => {
  const before = { status: 7, ...container({ image: 'a' }) };
  const after = (fields) => ({ ...before, ...container(fields) });
  expect(findWrongType(before, after({ image: 1 }), podSchema)).toBe(
    '.spec.containers[0].image: expected string, got numeric',
  );
  expect(
    findWrongType(before, after({ image: null, nope: 1, resources: { limits: { cpu: 1 } } }), podSchema),
  ).toBeUndefined();
});

describe('a custom resource', () => {
  const part = {
    type: 'object',
    properties: { id: { type: 'string' }, zone: { type: 'string', default: 'a' }, n: { type: 'integer' } },
  };
  const properties = {
    parts: {
      type: 'array',
      items: part,
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['zone', 'id'],
    },
    steps: { type: 'array', items: { type: 'string' } },
    ref: { ...part, 'x-kubernetes-map-type': 'atomic' },
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    template: { type: 'object', 'x-kubernetes-embedded-resource': true, properties: { n: { type: 'integer' } } },
  };
  const definition = {
    spec: { versions: [{ name: 'v1', schema: { openAPIV3Schema: { type: 'object', properties } } }] },
  };
  const merge = (live, change) => applyConfiguration(frozen(live), change, schemas.custom(definition, 'v1'));

  test('has a schema only for its own versions', () => {
    expect(schemas.custom(definition, 'v1')).toBe(schemas.custom(definition, 'v1'));
    expect(schemas.custom(definition, 'v2')).toBeUndefined();
  });

  test('follows its markers', () => {
    expect(
      merge(
        { parts: [{ id: 'x', zone: 'a' }] },
        {
          parts: [
            { id: 'x', n: 1 },
            { id: 'x', zone: 'b' },
          ],
        },
      ),
    ).toEqual({
      parts: [
        { id: 'x', zone: 'a', n: 1 },
        { id: 'x', zone: 'b' },
      ],
    });
    expect(() => merge({}, { steps: [], ref: {} })).toThrow('structs: .steps, .ref');
  });

  test('merges the maps of a schemaless part and replaces its lists', () => {
    expect(merge({ free: { m: { a: 1 }, l: [1], s: 1 } }, { free: { m: { b: 2 }, l: [2], s: {} } })).toEqual({
      free: { m: { a: 1, b: 2 }, l: [2], s: {} },
    });
  });

  test('has the usual metadata, in embedded objects too', () => {
    const object = (...finalizers) => ({ metadata: { finalizers }, template: { metadata: { finalizers } } });
    expect(merge(object('a'), object('b'))).toEqual(object('a', 'b'));
  });

  test('is refused where it breaks its own schema', () => {
    expect(() => merge({ parts: 'x' }, { parts: [] })).toThrow(
      'failed to convert original object to typed object: .parts',
    );
  });
});
