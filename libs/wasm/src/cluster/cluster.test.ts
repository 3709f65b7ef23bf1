import { expect, test } from 'vitest';
import { buildProbe } from '../test-support/build.ts';
import { clusterCaller, OBJECTS, objectsClusterReader, testClusterContract } from '../test-support/cluster-contract.ts';
import { loadGuest } from '../test-support/policies.ts';

testClusterContract(() => objectsClusterReader(OBJECTS));

test('a guest that sets disable_cache is answered by the server, not by the watch', async () => {
  const call = await clusterCaller({ ...objectsClusterReader([]), uncached: objectsClusterReader(OBJECTS).inventory });
  const get = (disable_cache: boolean) => call('get_resource', { name: 'a', namespace: 'default', disable_cache });
  expect([await get(false), await get(true)]).toMatchObject([expect.stringContaining('Cannot find'), OBJECTS[1]]);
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

test('a refusal is in doubt when the cluster could not be read, but not when it lacks the object', async () => {
  const payload = { api_version: 'v1', kind: 'ConfigMap', name: 'absent', namespace: 'shop' };
  const doubtWith = async (cluster) => {
    const contextAwareResources = [{ apiVersion: 'v1', kind: 'ConfigMap' }];
    const { ask } = await loadGuest(await buildProbe(), { contextAwareResources }, { cluster });
    return (await ask('host', { namespace: 'kubernetes', operation: 'get_resource', payload })).doubt;
  };
  expect(await doubtWith(objectsClusterReader(OBJECTS))).toBeUndefined();
  expect(await doubtWith(undefined)).toMatch(/no cluster to read/);
});
