import { answeringOutside } from '@usher/admission';
import { filesInventory } from '@usher/inventory';
import { describe, expect, test } from 'vitest';
import { describeHooks, readsOf } from '../index.ts';
import {
  conditions,
  configurationOf,
  creation,
  decide,
  exception,
  mutating,
  validating,
} from './test-support/policies.ts';

const said = async (name, expression, options, context) =>
  (await decide([validating(name, expression)], creation(), options, context)).status?.message ?? 'allowed';

describe('resource', () => {
  const configMap = (namespace, name, labels) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name, labels },
    data: { from: namespace },
  });
  const inventory = filesInventory([
    configMap('shop', 'a', { tier: 'web' }),
    configMap('shop', 'b', {}),
    configMap('bank', 'a', {}),
    { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n' } },
  ]);

  test.each([
    ['p', "resource.Get('v1', 'configmaps', 'bank', 'a').data.from == 'bank'"],
    ['p', "dyn(resource.get('v1', 'configmaps', 'bank', 'b')) == null"],
    ['p', "resource.Get(resource.ToGVR('v1', 'Node'), '', 'n').kind == 'Node'"],
    ['p', "resource.List('v1', 'configmaps', '').items.map(c, c.data.from) == ['bank', 'shop', 'shop']"],
    ['p', "resource.List('v1', 'configmaps', 'shop', {'tier': 'web'}).items.map(c, c.metadata.name) == ['a']"],
    ['shop/p', "resource.Get('v1', 'configmaps', 'a').data.from == 'shop'"],
    ['shop/p', "resource.List('v1', 'configmaps').items.map(c, c.data.from) == ['shop', 'shop']"],
    ['shop/p', "dyn(resource.Get('v1', 'nodes', 'n')) == null"],
  ])('in %s, %s', async (name, expression) => {
    expect(await said(name, expression, { inventory })).toBe('allowed');
  });

  test('a namespaced policy cannot list what is cluster-wide', async () => {
    expect(await said('shop/p', "resource.List('v1', 'nodes').items == []", { inventory })).toMatch(
      /nodes are not in a namespace$/,
    );
  });

  test('an inventory that fails is an error, never an empty list', async () => {
    const failing = { ...inventory, list: () => Promise.reject(new Error('not synced')) };
    expect(await said('p', "resource.List('v1', 'configmaps', '').items == []", { inventory: failing })).toBe(
      'Policy p error: error: failed to list resource: not synced',
    );
  });

  test('a mutation that has to wait is applied once', async () => {
    const slow = { ...inventory, get: async (...question) => inventory.get(...question) };
    const append = (value) => `[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': ${value}}}]`;
    const policy = mutating('p', [append("'x'"), append("resource.Get('v1', 'configmaps', 'bank', 'a').data.from")]);
    const { object } = await decide([policy], creation(), { inventory: slow });
    expect(object.spec.containers.map(({ name }) => name)).toEqual(['app', 'x', 'bank']);
  });

  const review = (namespace) =>
    `resource.Post('authorization.k8s.io/v1', 'subjectaccessreviews', {'spec': dyn({'user': dyn('jane'), 'resourceAttributes': dyn({'verb': 'get', 'namespace': '${namespace}'})})}).status.allowed == true`;
  const authorize = async ({ user, resourceAttributes }) => ({
    allowed: user === 'jane' && resourceAttributes.namespace === 'bank',
  });

  test.each([
    ['p', review('bank'), /^allowed/],
    ['p', review('shop'), /^Policy p failed/],
    ['shop/p', review('bank'), /must be about the namespace shop/],
    ['p', "resource.Post('v1', object.kind, {}).ok == true", /may only ask for/],
  ])('Post only asks for an access review: %#', async (name, expression, expected) => {
    expect(await said(name, expression, { authorize })).toMatch(expected);
  });
});

describe('http and image data', () => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const answerers = [
    answeringOutside(async ({ topic, url, method, headers, body }) => {
      if (topic === 'image')
        return { answer: { digest, manifestDigest: digest, manifest: {}, config: { config: { User: 'app' } } } };
      if (url.endsWith('closed')) return { refused: 'the host is not allowed' };
      return {
        answer: url.endsWith('list')
          ? { status: 404, body: [1] }
          : { status: 200, body: { method, headers, sent: body ?? '' } },
      };
    }),
  ];

  test.each([
    "http.Get('http://localhost/', {'a': 'b'}).headers.a == 'b'",
    `http.Post('http://localhost/', {'n': 1}).sent == '{"n":1}'`,
    "http.get('http://localhost/list') == {'body': dyn([1.0]), 'statusCode': dyn(404)}",
    "image.GetMetadata('nginx').config.config.User == 'app'",
    `image.GetMetadata('nginx').resolvedImage == 'index.docker.io/library/nginx:latest@${digest}'`,
  ])('%s', async (expression) => {
    expect(await said('p', expression, { answerers })).toBe('allowed');
  });

  test('a refusal denies, and a caller that wants no calls has the policy left out', async () => {
    const expression = "http.Get('http://localhost/closed').ok == true";
    expect(await said('p', expression, { answerers })).toBe(
      'Policy p error: error: request failed: the host is not allowed',
    );
    const { leftOut } = await decide([validating('p', expression)], creation(), { answerers }, { skipOutside: true });
    expect(leftOut.map(({ name }) => name)).toEqual(['p']);
  });
});

test('what a policy needs is known before it runs, through its variables and exceptions too', async () => {
  const plain = validating('plain', "object.spec.containers.all(image, image(image.image).registry() != 'http')");
  const excused = validating('excused', 'true');
  const variables = [{ name: 'client', expression: 'http' }];
  const configuration = await configurationOf(
    plain,
    excused,
    exception(
      'e',
      excused,
      conditions("resource.List('v1', 'nodes', '').items == [] && image.GetMetadata('a').tag == 'b'"),
    ),
    validating('alias', "variables.client.Get('http://localhost').ok == true", { variables }),
  );
  expect(describeHooks(configuration).flatMap(({ name, callsOutside }) => (callsOutside ? name : []))).toEqual([
    'alias',
    'excused',
  ]);
  expect(readsOf(configuration)).toEqual([{ apiVersion: 'v1', resource: 'nodes' }]);
});
