import { directInventory } from '@usher/inventory';
import { openCluster } from '@usher/kube';
import { startApiServer } from '@usher/testing';
import { beforeAll, expect, test } from 'vitest';
import { clusterCaller, OBJECTS, testClusterContract } from '../test-support/cluster-contract.ts';
import { clusterReader } from './reader.ts';

let client;
beforeAll(async () => {
  const server = await startApiServer({ args: ['--authorization-mode=RBAC'] });
  await server.apply(...OBJECTS);
  client = await openCluster({ kubeconfig: server.kubeconfig });
  return () => client.close().then(server.stop);
});

testClusterContract(() => clusterReader(directInventory(client), client));

test('can_i asks the server', async () => {
  const call = await clusterCaller(clusterReader(directInventory(client), client));
  const resource_attributes = { verb: 'delete', group: '', resource: 'nodes', namespace: null };
  const canI = (groups: string[] | null) =>
    call('can_i', { subject_access_review: { user: 'nobody', groups, resource_attributes } });
  expect(await canI(['system:masters'])).toMatchObject({ allowed: true });
  expect(await canI(null)).toMatchObject({ allowed: false });
});
