import { expect, test } from 'vitest';
import { applyTo, assign, config, creation, decide, mutator } from './test-support/policies.ts';

const onWidgets = { applyTo: applyTo('Widget', 'example.com') };
const widget = (spec) => creation('Widget', {}, spec);
const value = (given, ...pathTests) => ({
  assign: { value: given },
  pathTests: pathTests.map((each) => ({
    subPath: each.replace('!', ''),
    condition: each.startsWith('!') ? 'MustNotExist' : 'MustExist',
  })),
});
const two = { list: [{ name: 'a', n: 0 }, { name: 'b' }] };

test.each([
  ['Assign', 'spec.a."b.c".__proto__', value(1), {}, JSON.parse('{"a": {"b.c": {"__proto__": 1}}}')],
  [
    'Assign',
    'spec.list[name: *].n',
    value(1),
    two,
    {
      list: [
        { name: 'a', n: 1 },
        { name: 'b', n: 1 },
      ],
    },
  ],
  ['Assign', 'spec.a.list[name: *].n', value(1), {}, {}],
  ['Assign', 'spec.list[port: 80].n', value(1), {}, { list: [{ port: 80, n: 1 }] }],
  ['Assign', "spec.list[name:'a']", value({ name: 'a' }), two, { list: [{ name: 'a' }, { name: 'b' }] }],
  [
    'Assign',
    'spec.list[name: *].n',
    value(1, '!spec.list[name: *].n'),
    two,
    {
      list: [
        { name: 'a', n: 0 },
        { name: 'b', n: 1 },
      ],
    },
  ],
  ['Assign', 'spec.list[name: c].n', value(1, 'spec.list[name: c]'), two, two],
  ['Assign', 'spec.a.b', value(1, '!spec.a'), { a: {} }, { a: {} }],
  ['Assign', 'spec.home', { assign: { fromMetadata: { field: 'namespace' } } }, {}, { home: 'shop' }],
  ['ModifySet', 'spec.set', { values: { fromList: [{ a: 1 }, 2] } }, { set: [1, { a: 1 }] }, { set: [1, { a: 1 }, 2] }],
  ['ModifySet', 'spec.set', { values: { fromList: [1] }, operation: 'prune' }, { set: [1, 2, 1] }, { set: [2] }],
  ['ModifySet', 'spec.set', { values: { fromList: [1] }, operation: 'prune' }, {}, {}],
  [
    'AssignImage',
    'spec.image',
    { assignDomain: 'a.io:80' },
    { image: 'library/nginx:1' },
    { image: 'a.io:80/library/nginx:1' },
  ],
  [
    'AssignImage',
    'spec.image',
    { assignPath: 'x/y', assignTag: ':2' },
    { image: 'localhost:1/a:1@sha256:0' },
    { image: 'localhost:1/x/y:2' },
  ],
])('%s at %s, case %#', async (kind, location, parameters, before, after) => {
  const request = widget(structuredClone(before));
  const { allowed, object } = await decide([mutator(kind, location, parameters, onWidgets)], request);
  expect([allowed, JSON.stringify(object.spec), request.object.spec]).toEqual([true, JSON.stringify(after), before]);
});

test('AssignMetadata never overwrites, and a later round sees what it added', async () => {
  const label = (key, name) =>
    mutator('AssignMetadata', `metadata.labels.${key}`, { assign: { value: 'new' } }, {}, name);
  const follower = assign('spec.priority', 1, { match: { labelSelector: { matchLabels: { tier: 'new' } } } });
  const { object, hooks } = await decide([follower, label('app', 'a'), label('tier', 'b')]);
  expect([object.metadata.labels, object.spec.priority]).toEqual([{ app: 'web', tier: 'new' }, 1]);
  expect(hooks.map(({ hook, action }) => `${hook.name} ${action}`)).toEqual(['b mutate', 'm mutate', 'a none']);
});

test('the last by name wins, and an added container converges though it gets defaults', async () => {
  const sidecar = assign('spec.containers[name: s]', { name: 's', image: 's:1' }, {}, 's');
  const { object } = await decide([assign('spec.priority', 2, {}, 'b'), assign('spec.priority', 1, {}, 'a'), sidecar]);
  expect(object.spec).toMatchObject({ priority: 2, containers: [{ name: 'app' }, { name: 's' }] });
});

test('a value of the wrong type denies with 500, and changes nothing', async () => {
  const merging = mutator('ModifySet', 'spec.set', { values: { fromList: [1] } }, onWidgets);
  const { status, object } = await decide([assign('spec.a', 1, onWidgets), merging], widget({ set: 'text' }));
  expect([status.code, object.spec]).toEqual([500, { set: 'text' }]);
  expect(status.message).toBe('mutation for ModifySet m failed: the value at the location is not a list');
});

test('mutators that never settle deny', async () => {
  // Each matches by the kind that another has left, so a round turns Widget into Gadget and the next turns it back.
  const turn = (name, from, to) => assign('kind', to, { applyTo: applyTo(from, 'example.com') }, name);
  const { status } = await decide(
    [turn('a', 'Gadget', 'Gizmo'), turn('b', 'Widget', 'Gadget'), turn('c', 'Gizmo', 'Widget')],
    widget({}),
  );
  expect(status).toMatchObject({ code: 500, message: expect.stringContaining('mutation not converging') });
});

test.each([
  [assign('spec.priority', 1, { applyTo: [{ ...applyTo('Pod')[0], operations: ['UPDATE'] }] })],
  [assign('spec.priority', 1, { applyTo: [{ ...applyTo('Pod')[0], versions: ['v2'] }] })],
  [assign('spec.priority', 1, { match: { source: 'Generated' } })],
  [assign('spec.priority', 1), config({ match: [{ excludedNamespaces: ['shop'], processes: ['mutation-webhook'] }] })],
])('what is left out is not changed, case %#', async (...objects) => {
  const request = creation();
  expect((await decide(objects, request)).object).toBe(request.object);
});

test('an Exception keeps one mutator away, and not the others', async () => {
  const spec = { policies: ['a'], match: { names: ['web'] }, expires: '2999-01-01T00:00:00Z', reason: 'old' };
  const exception = { apiVersion: 'usher/v1', kind: 'Exception', metadata: { name: 'e' }, spec };
  const { object, hooks } = await decide(
    [assign('spec.a', 1, onWidgets, 'a'), assign('spec.b', 1, onWidgets, 'b'), exception],
    widget({}),
  );
  expect([object.spec, hooks.map(({ evaluation }) => evaluation)]).toEqual([{ b: 1 }, ['excepted', 'passed']]);
});
