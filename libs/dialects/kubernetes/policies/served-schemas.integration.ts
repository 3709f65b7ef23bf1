// Kinds and fields that Usher's tables lack, from a real kube-apiserver's /openapi/v3.
import { noCluster } from '@usher/api';
import { liveView, openCluster } from '@usher/kube';
import { atMutatingStage, servedType } from '@usher/objects';
import { sharedApiServer, until } from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { apply, engineOf, mutating, POD, requestFor } from '../test-support/policies.ts';

const GROUP = 'served-schemas.example.com';
let server, client, view;

beforeAll(async () => {
  server = await sharedApiServer();
  client = await openCluster(server);
  view = liveView(client);
});
afterAll(() => view?.stop().then(client.close));

const mutate = async (request, expression: string, openApi) =>
  (await engineOf(mutating('m', { mutations: [apply(expression)] }), { cluster: { ...noCluster, openApi } })).review(
    request,
    'mutate',
  );

test('a kind that is neither built in nor defined at hand is merged by its published schema', async () => {
  const items = {
    type: 'object',
    required: ['name'],
    properties: { name: { type: 'string' }, size: { type: 'integer' } },
  };
  const parts = { type: 'array', items, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties: { parts } } } };
  await server.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `gears.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind: 'Gear', plural: 'gears' },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
  await until(() => client.openApi(GROUP, 'v1'));
  const gear = requestFor(`${GROUP}/v1/gears/Gear`, { spec: { parts: [{ name: 'a' }, { name: 'b' }] } });
  const { object } = await mutate(
    gear,
    "Object{spec: Object.spec{parts: [Object.spec.parts{name: 'b', size: 2}]}}",
    view.openApi,
  );
  expect(object.spec.parts).toEqual([{ name: 'a' }, { name: 'b', size: 2 }]);
  expect(await client.openApi(GROUP, 'v9')).toBeUndefined();
});

test("a field of a later release is set, and is not pruned, while the kind keeps Usher's defaults", async () => {
  const later = structuredClone(await view.openApi('', 'v1'));
  later['io.k8s.api.core.v1.PodSpec'].properties.future = { type: 'string' };
  const [pod, expression] = [requestFor(POD, { spec: {} }), "Object{spec: Object.spec{future: 'a'}}"];
  expect((await mutate(pod, expression, view.openApi)).status.message).toContain('future: field not declared');
  const { object } = await mutate(pod, expression, () => later);
  expect(object.spec).toEqual({ future: 'a' });

  const decoded = (served?) => atMutatingStage(object, { served, onFault: () => {} }).spec as object;
  expect(decoded(servedType(later, pod.kind))).toEqual({ ...decoded(), future: 'a' });
  expect(decoded()).not.toHaveProperty('future');
});
