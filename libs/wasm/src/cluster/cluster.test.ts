import { expect, test } from 'vitest';
import { buildProbe } from '../test-support/build.ts';
import { clusterCaller, OBJECTS, testClusterContract } from '../test-support/cluster-contract.ts';
import { loadGuest } from '../test-support/policies.ts';
import { objectsClusterReader } from './objects.ts';

testClusterContract(() => objectsClusterReader(OBJECTS));

test('a file can define a custom kind', async () => {
  const spec = { group: 'example.com', scope: 'Cluster', names: { kind: 'Team', plural: 'teams' } };
  const team = { apiVersion: 'example.com/v1', kind: 'Team', metadata: { name: 'red' } };
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'teams.example.com' },
    spec,
  };
  const served = await objectsClusterReader([definition, team]).kind(team);
  expect(served).toMatchObject({ plural: 'teams', namespaced: false });
  expect(await served.get('red', undefined)).toEqual(team);
});

test('reads are cached unless the guest says not to', async () => {
  const objects = objectsClusterReader(OBJECTS);
  let reads = 0;
  const call = await clusterCaller({ ...objects, kind: (kind) => (reads++, objects.kind(kind)) });
  const get = (disable_cache: boolean) => call('get_resource', { name: 'a', namespace: 'default', disable_cache });
  await Promise.all([get(false), get(false)]);
  expect(reads).toBe(1);
  await Promise.all([get(true), get(true)]);
  expect(reads).toBe(3);
});

test('without a cluster, the guest is told so', async () => {
  expect(await (await clusterCaller(undefined))('list_resources_all', {})).toMatch(/no cluster to read/);
});

test('a guest that waits for a silent cluster ends at its deadline', async () => {
  const cluster = { ...objectsClusterReader([]), authorize: () => new Promise(() => {}) };
  const { ask } = await loadGuest(await buildProbe(), {}, { cluster });
  const payload = { subject_access_review: { user: 'jane', resource_attributes: {} } };
  expect((await ask('host', { namespace: 'kubernetes', operation: 'can_i', payload })).fault).toMatch(/deadline/);
  expect(await ask('allow')).toEqual({ accepted: true });
});
