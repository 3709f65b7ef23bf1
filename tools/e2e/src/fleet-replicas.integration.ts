import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { freePort, runUsher, startNats, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { manifestFolder, startMember } from './test-support/fleet.ts';

test('one copy of the stores on a cluster is a notice, and --nats-replicas grows them', async () => {
  const routes = await Promise.all([1, 2, 3].map(async () => `nats://127.0.0.1:${await freePort()}`));
  const common = ['--cluster_name', 'test', '--routes', routes.join()];
  const nodes = await Promise.all(
    routes.map((route, index) => startNats({ args: ['--name', `n${index}`, '--cluster', route, ...common] })),
  );
  const { url } = nodes[0]!;
  const flags = ['--manifests', manifestFolder().path];
  const first = await startMember('watcher', url, flags);
  await using connection = await connect({ servers: url });
  const { streams } = await jetstreamManager(connection);
  const copies = () =>
    Promise.all(['KV_usher', 'OBJ_usher'].map(async (name) => (await streams.info(name)).config.num_replicas));
  const status = async () => (await runUsher(['status', '--nats-url', url])).stdout;
  expect(await copies()).toEqual([1, 1]);
  await expect.soft(until(async () => (await status()).includes('has one copy on a NATS cluster'))).resolves.toBe(true);

  await first.stop('SIGTERM');
  await startMember('watcher', url, [...flags, '--nats-replicas', '3']);
  await expect.poll(copies, { timeout: 30_000 }).toEqual([3, 3]);
  expect(await status()).not.toContain('NOTICE');
});
