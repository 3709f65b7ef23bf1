import { buildResponse } from '@usher/admission';
import { objectsView } from '@usher/api';
import { isJsonObject, jsonEqual, parseJson, setOwn, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { applyPatch, escapeKey } from '@usher/patch';
import { describe, expect, test, vi } from 'vitest';
import {
  apply,
  checks,
  conditions,
  engineOf,
  jsonPatch,
  matching,
  mutating,
  POD,
  requestFor,
  validating,
  widget,
  widgetDefinition,
} from '../test-support/policies.ts';
import fc from 'fast-check';

const cluster = objectsView([widgetDefinition()]);
const mutate = async (objects: object[], request = widget({ log: [] }), options = {}) =>
  (await engineOf(objects, { cluster, ...options })).review(request, 'admit');
const logs = (value: string) => jsonPatch(`[JSONPatch{op: "add", path: "/spec/log/-", value: ${value}}]`);
const logging = (name: string, more = {}) => mutating(name, { mutations: [logs(`"${name}"`)], ...more });
const logOf = async (objects: object[], options = {}) =>
  ((await mutate(objects, undefined, options)).object?.spec as JsonObject).log;
const pod = requestFor(POD, { spec: { containers: [{ name: 'app', image: 'app' }] } });

describe('mutations', () => {
  test('a validating policy sees the injected sidecar, but only on admit', async () => {
    const sidecar = apply(
      'Object{spec: Object.spec{containers: [Object.spec.containers{name: "proxy", image: "proxy"}]}}',
    );
    const engine = await engineOf([
      ...mutating('m', { mutations: [sidecar] }),
      ...validating('v', checks('size(object.spec.containers) == 2')),
    ]);
    expect((await engine.review(pod, 'admit')).allowed).toBe(true);
    expect((await engine.review(pod, 'validate')).allowed).toBe(false);
  });

  test('variables are computed anew for each mutation', async () => {
    const variables = [{ name: 'count', expression: 'size(object.spec.log)' }];
    expect(
      await logOf(mutating('m', { variables, mutations: [logs('variables.count'), logs('variables.count')] })),
    ).toEqual([0, 1]);
  });

  test('a failed test changes nothing', async () => {
    const guarded = jsonPatch(
      '[JSONPatch{op: "add", path: "/spec/a", value: 1}, JSONPatch{op: "test", path: "/spec/a", value: 2}]',
    );
    const request = widget();
    expect((await mutate(mutating('m', { mutations: [guarded] }), request)).object).toBe(request.object);
  });

  test('an error denies with every cause, or is skipped under Ignore', async () => {
    const mutations = [logs('object.a'), logs('"ran"'), logs('object.b')];
    const { status } = await mutate([...mutating('m', { mutations }), ...validating('v', checks('false'))]);
    expect(status).toMatchObject({
      code: 403,
      reason: 'Invalid',
      message: expect.stringMatching(/^policy 'm.*no such key: a$/),
    });
    expect(status?.details?.causes).toHaveLength(2);
    expect(await logOf(mutating('m', { mutations, failurePolicy: 'Ignore' }))).toEqual(['ran']);
  });

  test("an atomic list is refused in upstream's words, with the hint in the cause", async () => {
    const args = apply('Object{spec: Object.spec{containers: [Object.spec.containers{name: "app", args: ["x"]}]}}');
    const { status } = await mutate(mutating('m', { mutations: [args] }), pod);
    expect(status?.message).toMatch(/may not mutate atomic arrays, maps or structs: \.spec\.containers\[0\]\.args$/);
    expect(status?.details?.causes?.[0]?.message).toContain('JSONPatch');
  });

  test('a kind with no known schema can be patched, but not merged', async () => {
    const engine = await engineOf(mutating('m', { mutations: [logs('1'), apply('Object{spec: Object.spec{a: 1}}')] }));
    const { violations } = await engine.review(widget({ log: [] }), 'mutate');
    expect(violations).toMatchObject([
      { field: 'spec.mutations[1].applyConfiguration.expression', hint: expect.stringContaining('--cluster-objects') },
    ]);
  });

  test('a built-in field of the wrong type is a 500, even under Ignore', async () => {
    const mutations = [jsonPatch('[JSONPatch{op: "add", path: "/spec/hostname", value: 5}]')];
    expect((await mutate(mutating('m', { mutations, failurePolicy: 'Ignore' }), pod)).status?.code).toBe(500);
  });

  test.each([
    ['Object.spec{a: {"b": object.spec.map}}', { b: { k: 1 } }],
    ['Object.spec{a: 9223372036854775807}', 9223372036854775807n],
    ['Object.spec{a: {"b": {"c": 1}}}', /a map cannot be built directly inside a list or map/],
    ['Object.spec{a: 5u}', /cannot hold a value of type uint/],
    ['Object.metadata{a: 1}', /^type mismatch: unexpected type name "Object.metadata", expected "Object.spec"/],
  ])('the value %s', async (spec, expected) => {
    const policy = mutating('m', { mutations: [apply(`Object{spec: ${spec}}`)] });
    const outcome = await mutate(policy, widget({ map: { k: 1 } }));
    if (expected instanceof RegExp) expect(outcome.violations[0]?.message).toMatch(expected);
    else expect((outcome.object?.spec as JsonObject).a).toEqual(expected);
  });

  test("a JSONPatch writes a large integer as upstream's string, and exactly inside an Object", async () => {
    const mutations = [logs('9007199254740993'), logs('Object.item{n: 9007199254740993}'), logs('[Object.item{n: 1}]')];
    expect(await logOf(mutating('m', { mutations }))).toEqual([
      '9007199254740993',
      { n: 9007199254740993n },
      [{ n: 1 }],
    ]);
  });

  test('a mutation is not repeated when a later one waits', async () => {
    const observe = vi.fn();
    const mutations = [logs('1'), logs("authorizer.path('/x').check('get').allowed()")];
    const options = { authorize: async () => ({ allowed: true }), observer: { policy: () => observe } };
    expect(
      await logOf(mutating('m', { mutations, ...conditions("authorizer.path('/y').check('get').allowed()") }), options),
    ).toEqual([1, true]);
    expect(observe).toHaveBeenCalledTimes(2);
  });
});

describe('reinvocation', () => {
  const ifNeeded = { reinvocationPolicy: 'IfNeeded' };

  test('IfNeeded policies run a second time, and never a third', async () => {
    expect(await logOf([...logging('c', ifNeeded), ...logging('b'), ...logging('a', ifNeeded)])).toEqual([
      'a',
      'b',
      'c',
      'a',
      'c',
    ]);
  });

  test('a policy that did not run in the first pass does not run in the second', async () => {
    expect(
      await logOf([...logging('a', { ...ifNeeded, ...conditions('size(object.spec.log) > 0') }), ...logging('b')]),
    ).toEqual(['b']);
  });

  test('conditions see earlier mutations; selectors do not', async () => {
    const label = mutating('a', { mutations: [apply('Object{metadata: Object.metadata{labels: {"on": "yes"}}}')] });
    const selected = logging('b', matching({}, { objectSelector: { matchLabels: { on: 'yes' } } }));
    expect(await logOf([...label, ...selected, ...logging('c', conditions('has(object.metadata.labels)'))])).toEqual([
      'c',
    ]);
  });
});

describe("the answer's patch gives the intended object", () => {
  const key = fc.constantFrom('a', 'b', '', 'a/b', '~', '~1', '0', '-', '__proto__', 'constructor');
  const objectOf = (entries: [string, Json][]) => Object.fromEntries(entries) as JsonObject;
  const jsonOf = (...more: Json[]) =>
    fc.letrec<{ value: Json }>((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom<Json>(null, true, 0, 1, 2.5, '', 'x', ...more),
        fc.array(tie('value'), { maxLength: 5 }),
        fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(objectOf),
      ),
    })).value;
  const original = fc.array(fc.tuple(key, jsonOf(9007199254740993n, -(2n ** 63n))), { minLength: 1 }).map(objectOf);
  const edit = fc.record({ place: fc.nat(), position: fc.nat(), key, value: jsonOf(), removes: fc.boolean() });
  type Edit = typeof edit extends fc.Arbitrary<infer T> ? T : never;

  function literal(value: Json): string {
    if (Array.isArray(value)) return `[${value.map((item) => `dyn(${literal(item)})`).join()}]`;
    if (!isJsonObject(value)) return JSON.stringify(value);
    return `{${Object.entries(value)
      .map(([name, item]) => `${JSON.stringify(name)}: dyn(${literal(item)})`)
      .join()}}`;
  }

  function containers(value: Json, path: string): [string, Json[] | JsonObject][] {
    if (typeof value !== 'object' || value === null) return [];
    return [
      [path, value],
      ...Object.entries(value).flatMap(([name, item]) => containers(item, `${path}/${escapeKey(name)}`)),
    ];
  }

  /** Makes the edit in place, without any patch engine, and returns the JSONPatch that means the same. */
  function perform(spec: JsonObject, { place, position, key, value, removes }: Edit): string {
    const all = containers(spec, '/spec');
    const [path, parent] = all[place % all.length]!;
    const step = (op: string, name: string | number) =>
      `JSONPatch{op: "${op}", path: ${JSON.stringify(`${path}/${escapeKey(String(name))}`)}, value: ${literal(value)}}`;
    const keys = Object.keys(parent);
    if (removes && keys.length > 0) {
      const name = keys[position % keys.length]!;
      if (Array.isArray(parent)) parent.splice(Number(name), 1);
      else delete parent[name];
      return step('remove', name);
    }
    const index = position % (keys.length + 1);
    if (Array.isArray(parent)) parent.splice(index, 0, parseJson(stringifyJson(value)));
    else setOwn(parent, key, parseJson(stringifyJson(value)));
    return step('add', Array.isArray(parent) ? index : key);
  }

  test('for random chains of policies', async () => {
    const chain = fc.array(fc.array(edit, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(original, chain, async (spec, edits) => {
      const request = widget(spec);
      const before = stringifyJson(request.object);
      const intended = parseJson(before) as JsonObject;
      const policies = edits.flatMap((steps, index) =>
        mutating(`m${index}`, {
          mutations: [jsonPatch(`[${steps.map((step) => perform(intended.spec as JsonObject, step)).join()}]`)],
        }),
      );
      const response = buildResponse(request, await mutate(policies, request), 'mutate', 'v');
      const patch = parseJson(Buffer.from(response.patch ?? 'W10=', 'base64').toString()) as { path: string }[];

      expect(response.status).toBeUndefined();
      expect(jsonEqual(applyPatch(request.object!, patch), intended)).toBe(true);
      expect(patch.length === 0).toBe(jsonEqual(request.object, intended));
      expect(patch.filter(({ path }) => !path.startsWith('/spec/'))).toEqual([]);
      expect(stringifyJson(request.object)).toBe(before);
    });
    await fc.assert(property, { seed: 20_260, numRuns: 100 });
  });
});
