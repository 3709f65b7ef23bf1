import { noCluster, objectsView } from '@usher/api';
import { expect, test } from 'vitest';
import {
  apply,
  engineOf,
  jsonPatch,
  mutating,
  POD,
  requestFor,
  widget,
  widgetDefinition,
} from '../test-support/policies.ts';

const add = (path: string, value: string) => jsonPatch(`[JSONPatch{op: 'add', path: '${path}', value: ${value}}]`);
const mutate = async (request, mutations: object[], cluster = noCluster) =>
  (await engineOf(mutating('m', { mutations }), { cluster })).review(request, 'mutate');

test('a mutation sees the defaults of what the one before it added, and the rest stays as it came', async () => {
  const spec = { future: null, hostPID: false, containers: [{ name: 'app', image: 'app:1' }] };
  const { object } = await mutate(requestFor(POD, { spec }), [
    add('/spec/containers/-', "{'name': 'proxy', 'image': 'proxy'}"),
    add('/spec/hostname', 'object.spec.containers[1].imagePullPolicy'),
  ]);
  expect(object.spec).toEqual({
    ...spec,
    hostname: 'Always',
    containers: [spec.containers[0], expect.objectContaining({ name: 'proxy', resources: {} })],
  });
});

test('a custom resource gets the defaults of its definition, and is mutated even if that cannot be read', async () => {
  const limits = { type: 'object', properties: { mode: { type: 'string', default: 'soft' } } };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties: { limits } } } };
  const definition = widgetDefinition();
  const defined = {
    ...definition,
    spec: { ...definition.spec, versions: [{ name: 'v1', schema: { openAPIV3Schema } }] },
  };
  const specWith = async (read) =>
    (await mutate(widget(), [add('/spec/limits', '{}')], { ...noCluster, definition: read })).object.spec;
  expect(await specWith(async () => objectsView([defined]).definition('example.com', 'widgets'))).toEqual({
    limits: { mode: 'soft' },
  });
  expect(await specWith(() => Promise.reject(new Error('forbidden')))).toEqual({ limits: {} });
});

test('without a schema, an apply configuration may set metadata and nothing else', async () => {
  const labelled = await mutate(widget({ size: 1 }), [apply("Object{metadata: Object.metadata{labels: {'a': 'b'}}}")]);
  expect(labelled.object).toMatchObject({ metadata: { labels: { a: 'b' } }, spec: { size: 1 } });
  const sized = await mutate(widget(), [apply('Object{spec: Object.spec{size: 2}}')]);
  expect(sized.status.message).toContain('no schema is known');
});
