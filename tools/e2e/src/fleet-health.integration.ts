import { join } from 'node:path';
import { freePort, ROOT, runUsher, scratch, startNats, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { fleetAt, manifestFolder, startHook, startMember } from './test-support/fleet.ts';

test('the status, the page and the metrics name a missing role and an outage of NATS, and keep no ghost', async () => {
  const nats = await startNats();
  await using hook = await startHook();
  const files = manifestFolder(1, hook);
  const [aggregator, watcher] = await Promise.all([
    startMember('aggregator', nats.url),
    startMember('watcher', nats.url, ['--manifests', files.path]),
  ]);
  const status = () => runUsher(['status', '--nats-url', nats.url]);
  const problems = async () => (await fleetAt(aggregator)).problems.map(({ kind, message }) => `${kind}: ${message}`);
  const untilProblems = (...expected: RegExp[]) =>
    expect.poll(problems, { timeout: 30_000 }).toEqual(expected.map((each) => expect.stringMatching(each)));

  expect(await status()).toMatchObject({ code: 1, stdout: expect.stringContaining('no evaluator is running') });
  expect((await aggregator.call('/')).text).toContain('no evaluator is running');
  expect(await aggregator.metric('usher_fleet_healthy')).toBe(0);
  expect(await aggregator.metric('usher_fleet_problems', { kind: 'missing-role' })).toBe(1);

  await startMember('evaluator', nats.url);
  await untilProblems(/^missing-role: no dispatcher is running, and .*edition.example.com/);
  const killed = await startMember('dispatcher-a', nats.url);
  await untilProblems();
  await killed.stop();
  await startMember('dispatcher-b', nats.url);
  await until(async () => !(await fleetAt(aggregator)).members.some(({ id }) => id === 'dispatcher-a'));
  await untilProblems();
  expect(await status()).toMatchObject({ code: 0, stdout: expect.stringMatching(/Healthy: +yes/) });
  expect(await aggregator.metric('usher_fleet_healthy')).toBe(1);

  nats.child.kill('SIGSTOP');
  await untilProblems(/^nats: NATS delivers nothing/);
  nats.child.kill('SIGCONT');
  await watcher.stop('SIGTERM');
  await untilProblems(/^missing-role: no watcher/);

  await nats.stop();
  await untilProblems(/^nats: NATS is unreachable/);
});

test('the status names a missing sandbox', async () => {
  await using nats = await startNats();
  const manifests = join(ROOT, 'tools/testing/fixtures/release-0.1/manifests');
  await Promise.all([startMember('evaluator', nats.url), startMember('watcher', nats.url, ['--manifests', manifests])]);
  const status = async () => (await runUsher(['status', '--nats-url', nats.url])).stdout;
  await until(async () => (await status()).includes('no sandbox is running, and no-bpf needs one'));
});

test("the status says that the cluster's policies do not run", async () => {
  const cluster = { server: `https://127.0.0.1:${await freePort()}` };
  const config = {
    'current-context': 'down',
    clusters: [{ name: 'down', cluster }],
    contexts: [{ name: 'down', context: { cluster: 'down' } }],
  };
  const kubeconfig = join(scratch({ config: JSON.stringify(config) }), 'config');
  await using usher = await startUsher(['serve', '--api-policies', '--kubeconfig', kubeconfig]);
  const problem = await until(async () => (await fleetAt(usher)).problems.find(({ kind }) => kind === 'policy'));
  expect(problem.message).toContain("the cluster's policies have not loaded");
});
