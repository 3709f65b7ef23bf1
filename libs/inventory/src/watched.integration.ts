import { openCluster } from '@usher/kube';
import { sharedApiServer, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { watchedInventory } from './watched.ts';

const api = await sharedApiServer();
const namespace = await api.newNamespace();
const group = `${namespace}.inventory.test`;
const apiVersion = `${group}/v1`;
const THINGS = { apiVersion, kind: 'Thing' };
const SECRETS = { apiVersion: 'v1', resource: 'secrets' };

const path = `/apis/${apiVersion}/namespaces/${namespace}/things`;
const create = async (name: string, data = '') =>
  expect((await api.call(path, { body: { ...THINGS, metadata: { name, labels: { name } }, data } })).status).toBe(201);

async function open(options = {}, user = 'admin') {
  const client = await openCluster({ kubeconfig: api.kubeconfigFor(user) });
  const inventory = watchedInventory(client, options);
  onTestFinished(() => inventory.stop().then(client.close));
  const holds = [];
  return {
    ...inventory,
    hold: (reads) => holds[holds.push(inventory.hold(reads)) - 1],
    problems: () => holds.flatMap((hold) => hold.problems()),
  };
}

test('a kind is an error until it is served and listed, and then follows the server', async () => {
  const inventory = await open();
  const hold = inventory.hold([THINGS, { apiVersion, resource: 'things' }]);
  expect(() => inventory.list(THINGS)).toThrow('has not been listed yet');
  await hold.settled;
  expect([inventory.collection(THINGS), inventory.problems()]).toEqual([undefined, []]);
  expect(() => inventory.list(THINGS)).toThrow('does not serve');
  expect(inventory.problems()).toEqual([`the cluster does not serve ${apiVersion} Thing`]);

  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  await api.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `things.${group}` },
    spec: { group, scope: 'Namespaced', names: { plural: 'things', kind: 'Thing' }, versions },
  });
  await until(() => inventory.list(THINGS) && inventory.list({ apiVersion, resource: 'things' }));
  const before = inventory.collection(THINGS);
  expect(inventory.collection(THINGS)).toBe(before);
  await Promise.all([create('a'), create('b')]);
  await api.call(`${path}/b`, { method: 'DELETE' });
  await create('c');
  await until(() => inventory.get(THINGS, 'c', namespace));
  expect(inventory.list(THINGS)).toMatchObject([{ metadata: { name: 'a' } }, { metadata: { name: 'c' } }]);
  expect(inventory.get(THINGS, 'a', namespace).metadata).not.toHaveProperty('managedFields');
  expect(inventory.collection(THINGS)).not.toBe(before);
  const bytes = JSON.stringify(inventory.list(THINGS)).length - '[,]'.length;
  expect([inventory.sizes(), inventory.problems()]).toMatchObject([[{ objects: 2, bytes }], []]);

  const fromMemory = inventory.list(THINGS, { labels: { matchLabels: { name: 'c' } } });
  hold.release();
  expect(inventory.sizes()).toEqual([]);
  await expect(inventory.list(THINGS, { labels: { matchLabels: { name: 'c' } } })).resolves.toEqual(fromMemory);
  await expect(inventory.get(THINGS, '..', namespace)).resolves.toBeUndefined();
});

test('past the cap, or when forbidden, a look-up is an error and a problem', async () => {
  const [small, forbidden] = await Promise.all([open({ maxBytes: 2000 }), open({}, 'bob')]);
  await Promise.all([small.hold([THINGS]).settled, forbidden.hold([THINGS]).settled]);
  expect(() => forbidden.list(THINGS)).toThrow('forbidden');
  expect(forbidden.problems()).toEqual([expect.stringContaining('forbidden')]);

  expect(small.list(THINGS)).toHaveLength(2);
  await create('large', 'x'.repeat(2000));
  await until(() => small.problems().length);
  expect(() => small.get(THINGS, 'a', namespace)).toThrow('over its cap of 2000 bytes');
  expect(small.sizes()).toMatchObject([{ objects: 0, bytes: 0 }]);

  const late = await open({ maxBytes: 2000 });
  await late.hold([THINGS]).settled;
  expect(() => late.collection(THINGS)).toThrow('over its cap');
});

test('a role that may list but not watch is a problem, and is served by lists until that too is refused', async () => {
  const rbac = 'rbac.authorization.k8s.io';
  const head = { apiVersion: `${rbac}/v1`, metadata: { name: group } };
  const role = { ...head, kind: 'ClusterRole', rules: [{ apiGroups: [group], resources: ['*'], verbs: ['list'] }] };
  const roleRef = { apiGroup: rbac, kind: 'ClusterRole', name: group };
  await api.apply(role, { ...head, kind: 'ClusterRoleBinding', roleRef, subjects: [{ kind: 'User', name: 'bob' }] });
  const inventory = await open({}, 'bob');
  inventory.hold([THINGS]);
  await until(() => inventory.problems()[0].includes('cannot watch'));
  await create('later');
  await until(() => inventory.get(THINGS, 'later', namespace));
  await api.apply({ ...role, rules: [] });
  await until(() => inventory.problems()[0].includes('cannot list'));
  expect(() => inventory.list(THINGS)).toThrow('forbidden');
});

test('Secrets are read only when allowed, by name, and never kept', async () => {
  await api.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's', namespace }, stringData: { a: 'b' } });
  const [refusing, allowing] = await Promise.all([open(), open({ readSecrets: true })]);
  await Promise.all([refusing.hold([SECRETS]).settled, allowing.hold([SECRETS]).settled]);
  await expect(refusing.get(SECRETS, 's', namespace)).rejects.toThrow('--read-secrets');
  expect(refusing.problems()).toEqual([expect.stringContaining('--read-secrets')]);
  expect(await allowing.get(SECRETS, 's', namespace)).toHaveProperty('data.a', btoa('b'));
  await expect(allowing.list(SECRETS, { namespace })).rejects.toThrow('never listed');
  expect([allowing.sizes(), allowing.problems()]).toEqual([[], []]);
});
