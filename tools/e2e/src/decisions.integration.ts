import { podRequest, runUsher, startNats, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { manifestFolder, startMember } from './test-support/fleet.ts';

test('decisions outlast an aggregator, and a store that hangs or is lost costs only counted drops', async () => {
  await using nats = await startNats();
  await startMember('watcher', nats.url, ['--manifests', manifestFolder().path]);
  await using evaluator = await startMember('evaluator', nats.url, ['--workers', '2']);
  let sent = 0;
  const deny = async () => {
    const request = { ...podRequest({ metadata: { name: 'forbidden' } }), uid: `${++sent}` };
    expect((await evaluator.review('/validate', request)).body.response.allowed).toBe(false);
  };
  const count = async (what) => (await evaluator.metric(`usher_decisions_${what}_total`)) ?? 0;
  const settled = () => until(async () => (await count('written')) + (await count('dropped')) === sent);
  await until(async () => (await deny(), await settled(), count('written')));

  await using aggregator = await startMember('aggregator', nats.url);
  const page = async () => (await aggregator.call('/decisions?limit=1000')).body;
  await until(async () => (await page()).decisions[0]?.uid === `${sent}`);
  expect((await runUsher(['explain', `${sent}`, '--nats-url', nats.url])).stdout).toContain('forbid.static.k8s.io');

  const before = await count('dropped');
  nats.child.kill('SIGSTOP');
  await until(async () => (await deny(), (await count('dropped')) > before)).finally(() => nats.child.kill('SIGCONT'));
  await settled();
  await until(async () => (await page()).dropped === (await count('dropped')));
  const uids = (await page()).decisions.map(({ uid }) => uid);
  expect(new Set(uids).size).toBe(uids.length);

  await nats.stop();
  await until(async () => /cannot be read/.test((await page()).notice));
  expect((await page()).decisions).not.toEqual([]);
  await startNats({ port: nats.port });
  const lastBefore = sent;
  await until(async () => (await deny(), Number((await page()).decisions.at(-1)?.uid) > lastBefore));
}, 120_000);
