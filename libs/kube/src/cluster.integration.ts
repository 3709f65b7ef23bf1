import { readFileSync } from 'node:fs';
import { scratch, startApiServer, until } from '@usher/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createApiClient, openCluster } from './api-client.ts';
import { startInformer } from './informer.ts';
import { inClusterConnection, parseKubeconfig } from './kubeconfig.ts';
import { DEFINITIONS, liveView, NAMESPACES } from './live-view.ts';
import { formatSelector } from '@usher/api';

const api = await startApiServer({ args: ['--authorization-mode=RBAC'] });
const client = (await openCluster({ kubeconfig: api.kubeconfig }))!;
afterAll(async () => void (await Promise.all([client.close(), api.stop()])));

const CONFIG_MAPS = { group: '', version: 'v1', resource: 'configmaps' };
const WHO_AM_I = { group: 'authentication.k8s.io', version: 'v1', resource: 'selfsubjectreviews' };
const createMap = (namespace: string, name: string, labels = {}) =>
  client.create(CONFIG_MAPS, { metadata: { name, labels } }, { namespace });
const createNamespace = (name: string) => client.create(NAMESPACES, { metadata: { name } });

test('gets, lists in pages by selector, and reports refusals', async () => {
  await createNamespace('paged');
  for (const n of [1, 2, 3, 4, 5]) await createMap('paged', `m${n}`, { n: `${n}` });
  const labelSelector = formatSelector({ matchExpressions: [{ key: 'n', operator: 'NotIn', values: ['2', '9'] }] });
  const options = { namespace: 'paged', labelSelector, fieldSelector: 'metadata.name!=m5', pageSize: 2 };
  const { items } = await client.list(CONFIG_MAPS, options);
  expect(items.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
    'ConfigMap m1',
    'ConfigMap m3',
    'ConfigMap m4',
  ]);
  expect(await client.get(CONFIG_MAPS, 'm1', { namespace: 'paged' })).toEqual(items[0]);
  expect(await client.get(CONFIG_MAPS, 'm1?x', { namespace: 'paged' })).toBeUndefined();
  await expect(createMap('paged', 'm1')).rejects.toMatchObject({ code: 409, status: { reason: 'AlreadyExists' } });
});

test('discovers versions and resources', async () => {
  expect([await client.versions('autoscaling'), await client.versions('none.test')]).toEqual([['v2', 'v1'], []]);
  expect(await client.resources('', 'v1')).toContainEqual(
    expect.objectContaining({ name: 'pods', kind: 'Pod', namespaced: true }),
  );
  expect(await client.resources('apps', 'v9')).toEqual([]);
});

test('the server understands impersonation and a service account', async () => {
  const config = JSON.parse(readFileSync(api.kubeconfig, 'utf8'));
  config.users[0].user = { token: 'admin', as: 'ann', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/k': ['v'] } };
  await api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'usher', namespace: 'default' } });
  const token = (await api.kubectl(['create', 'token', 'usher'])).stdout;
  const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(api.url).port };
  const connections = [
    (await parseKubeconfig(JSON.stringify(config))).connection(),
    inClusterConnection(env, scratch({ token, 'ca.crt': api.ca })),
  ];
  const users = connections.map(async (connection) => {
    const other = createApiClient(connection);
    onTestFinished(other.close);
    return (await other.create(WHO_AM_I, {})).status;
  });
  expect(await Promise.all(users)).toMatchObject([
    { userInfo: { username: 'ann', groups: ['a', 'b', 'system:authenticated'], extra: { 'x.io/k': ['v'] } } },
    { userInfo: { username: 'system:serviceaccount:default:usher' } },
  ]);
});

test('a live view has a namespace from its first moment, follows its labels, and learns of a CRD', async () => {
  const view = liveView(client);
  onTestFinished(view.stop);
  await createNamespace('fresh');
  expect(await view.namespace('fresh')).toHaveProperty('metadata.name', 'fresh');
  expect(await view.namespace('absent')).toBeUndefined();
  await api.kubectl(['label', 'namespace', 'fresh', 'env=prod']);
  await until(async () => (await view.namespace('fresh'))?.metadata.labels?.env);
  await until(() => !(view.namespace('fresh') instanceof Promise));

  // A miss is remembered, so that built-in resources cost no read.
  expect(await view.definition('example.com', 'widgets')).toBeUndefined();
  await until(() => view.definition('example.com', 'widgets') === undefined);
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  await client.create(DEFINITIONS, {
    metadata: { name: 'widgets.example.com' },
    spec: { group: 'example.com', scope: 'Cluster', names: { plural: 'widgets', kind: 'Widget' }, versions },
  });
  expect(await until(() => view.definition('example.com', 'widgets'))).toHaveProperty('spec.names.kind', 'Widget');
});

test('an informer survives a restarted server, which expires older watches', async () => {
  await createNamespace('watched');
  for (const name of ['a', 'b', 'c']) await createMap('watched', name);
  const errors: Error[] = [];
  const informer = startInformer(client, CONFIG_MAPS, {
    namespace: 'watched',
    pageSize: 2,
    onError: (e) => errors.push(e),
  });
  onTestFinished(informer.stop);
  const holds = (names: string) => until(() => `${informer.list().map(({ metadata }) => metadata.name)}` === names);
  await holds('a,b,c');
  await createMap('watched', 'd');
  await holds('a,b,c,d');

  await api.restart();
  await api.call('/api/v1/namespaces/watched/configmaps/b', { method: 'DELETE' });
  await holds('a,c,d');
  expect(errors).not.toEqual([]);
  expect(informer.get('a', 'watched')).toHaveProperty('kind', 'ConfigMap');
  await expect(client.watch(CONFIG_MAPS, { resourceVersion: '2' }, () => {})).rejects.toMatchObject({ code: 410 });
});
