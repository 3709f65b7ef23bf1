import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runUsher, scratch, startNats, until, type Usher } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { hooksOf } from './test-support/fault-fleet.ts';
import {
  edition,
  editionAt,
  manifestFolder,
  newKeys,
  observe,
  startHook,
  startMember,
  untilEdition,
} from './test-support/fleet.ts';
import { findBreaches } from './test-support/swap-checker.ts';
import { buildWasmExample } from './test-support/wasm-example.ts';

const EARLY = { ready: false };

const statusAt = async (url: string) =>
  JSON.parse((await runUsher(['status', '--nats-url', url, '--output', 'json'])).stdout);
const untilLogged = (usher: Usher, text: string) => until(() => usher.output.stderr.includes(text), 60_000);

/** Starts members together, and ends them with the test, even one that runs beside others. */
async function startAll<const Members extends Promise<Usher>[]>(...starting: Members) {
  const members = await Promise.all(starting);
  return Object.assign(members, {
    [Symbol.asyncDispose]: async () => void (await Promise.all(members.map((each) => each.stop()))),
  });
}

// Most of the time goes to leases that must run out, so the tests run together.
describe.concurrent('on a bad day', () => {
  test('a dispatcher or a sandbox without the version takes no call', async () => {
    await using nats = await startNats();
    await using hook = await startHook();
    const { sign, verify } = newKeys();
    const module = join(await buildWasmExample(), 'policy.wasm');
    const manifests = scratch({ 'p.yaml': edition(1) + hooksOf(1, hook, module) });
    await using fleet = await startAll(
      startMember('watcher', nats.url, ['--manifests', manifests, ...sign]),
      ...['evaluator', 'dispatcher', 'sandbox'].map((id) => startMember(id, nats.url, verify)),
    );
    await fleet[0].stop('SIGTERM');
    // With no watcher to answer their challenge, these stay unready.
    await using late = await startAll(
      ...['dispatcher-2', 'sandbox-2'].map((id) => startMember(id, nats.url, verify, EARLY)),
    );
    for (const member of late)
      await until(async () => (await member.call('/readyz')).text.includes('no watcher has confirmed'));

    const observations = [];
    for (let turn = 0; turn < 40; turn++)
      observations.push(await observe('', fleet[1]!, turn % 2 ? 'hook-forbidden' : 'wasm-forbidden'));
    expect(findBreaches(observations)).toEqual([]);
  });

  test('a watcher that starts alone publishes a revert, but keeps a rollback', async () => {
    await using nats = await startNats();
    const files = manifestFolder();
    const startWatcher = (id: string) => startMember(id, nats.url, ['--manifests', files.path]);
    await using fleet = await startAll(startMember('evaluator', nats.url), startWatcher('watcher-1'));
    const [evaluator, first] = fleet;
    files.write(2);
    const second = await untilEdition(2, [evaluator]);
    await first.stop('SIGTERM');
    files.write(1);
    await using reverting = await startWatcher('watcher-2');
    await untilEdition(1, [evaluator]);

    expect(await runUsher(['activate', second, '--nats-url', nats.url])).toMatchObject({ code: 0 });
    await reverting.stop('SIGTERM');
    await using third = await startWatcher('watcher-3');
    await untilLogged(third, 'stays out of force');
    expect(await editionAt(evaluator)).toBe(2);
  });

  test("an edit of a standby's files goes live though the leader's are stale", async () => {
    await using nats = await startNats();
    const [stale, edited] = [manifestFolder(), manifestFolder()];
    await using fleet = await startAll(
      startMember('evaluator', nats.url),
      startMember('watcher-1', nats.url, ['--manifests', stale.path]),
    );
    await using standby = await startMember('watcher-2', nats.url, ['--manifests', edited.path]);
    edited.write(2);
    await untilEdition(2, [fleet[0]]);
    await untilLogged(fleet[1], 'lost the lease');
    expect(await standby.metric('usher_swaps_total', { result: 'committed' })).toBe(1);
  });

  test('a watcher with a state starts after a bad edit, refills a lost store, and reports the error', async () => {
    await using lost = await startNats();
    const [files, state] = [manifestFolder(), scratch()];
    const flags = ['--manifests', files.path, '--state-dir', state];
    await using first = await startMember('watcher', lost.url, flags);
    await until(() => existsSync(join(state, 'snapshot.jsonl')));
    await Promise.all([first.stop(), lost.stop()]);
    writeFileSync(files.file, 'kind: [');

    await using nats = await startNats();
    await using fleet = await startAll(startMember('watcher', nats.url, flags), startMember('evaluator', nats.url));
    expect(await editionAt(fleet[1])).toBe(1);
    expect((await statusAt(nats.url)).reloadError.message).toContain('policies.yaml');
    files.write(2);
    await untilEdition(2, [fleet[1]]);
  });

  test('the fleet converges when the version that it rolled back to is lost with the store', async () => {
    await using lost = await startNats();
    const { url, port } = lost;
    const files = manifestFolder();
    await using fleet = await startAll(
      startMember('evaluator', url),
      startMember('watcher-1', url, ['--manifests', files.path]),
    );
    const first = await untilEdition(1, [fleet[0]]);
    files.write(2);
    await untilEdition(2, [fleet[0]]);
    expect(await runUsher(['activate', first, '--nats-url', url])).toMatchObject({ code: 0 });
    await Promise.all([fleet[1].stop(), lost.stop()]);

    await using empty = await startNats({ port });
    await using later = await startAll(
      startMember('evaluator-new', empty.url, [], EARLY),
      startMember('watcher-2', url, ['--manifests', files.path]),
    );
    await untilEdition(2, [fleet[0], later[0]]);
  });

  test('an evaluator answers without delay while NATS keeps restarting empty', async () => {
    let nats = await startNats();
    const { url, port } = nats;
    await using fleet = await startAll(
      startMember('evaluator', url),
      startMember('watcher', url, ['--manifests', manifestFolder().path]),
    );
    const [evaluator, watcher] = fleet;
    await watcher.stop();
    const connections = () => evaluator.logs().filter(({ msg }) => msg === 'connected to NATS').length;
    let staleAnswers = 0;
    for (let restart = 0; staleAnswers < 3; restart++) {
      const before = connections();
      await nats.stop();
      nats = await startNats({ port });
      await until(() => connections() > before);
      // Requests wait only while it is not stale, so it must become so and stay so across the reconnections.
      const isStale = await evaluator.metric('usher_config_stale');
      expect(isStale || (!staleAnswers && restart < 20), `restart ${restart}`).toBeTruthy();
      if (isStale) staleAnswers++;
      expect(await observe('', evaluator, 'forbidden')).toMatchObject({ status: 200, allowed: false });
      await sleep(200);
    }
    await nats.stop();
  });

  test('an evaluator that has missed a change of keys is unready once the fleet has moved on', async () => {
    await using nats = await startNats();
    const [files, retired, current] = [manifestFolder(), newKeys(), newKeys()];
    await using fleet = await startAll(
      startMember('evaluator', nats.url, retired.verify),
      startMember('watcher', nats.url, ['--manifests', files.path, ...retired.sign]),
    );
    const [evaluator, watcher] = fleet;
    // It would hold up the swap with its heartbeats, since it cannot verify the request for its vote.
    evaluator.child.kill('SIGSTOP');
    await watcher.stop('SIGTERM');
    files.write(2);
    await using next = await startMember('watcher', nats.url, [
      '--manifests',
      files.path,
      ...current.sign,
      ...retired.verify,
    ]);
    await untilLogged(next, 'committed');
    evaluator.child.kill('SIGCONT');
    await untilLogged(evaluator, 'not signed by a trusted key');
    await until(async () => (await evaluator.call('/readyz')).text.includes('behind the live version'));
    expect(await observe('', evaluator, 'forbidden')).toMatchObject({ allowed: false, celEdition: 1 });
  });

  test('a state directory that cannot be written is a problem until it can', async () => {
    await using nats = await startNats();
    const obstacle = join(scratch({ file: '' }), 'file');
    await using fleet = await startAll(
      startMember('evaluator', nats.url, ['--state-dir', join(obstacle, 'state')]),
      startMember('watcher', nats.url, ['--manifests', manifestFolder().path]),
    );
    await until(
      async () => (await statusAt(nats.url)).problems.some(({ kind }: { kind: string }) => kind === 'state-dir'),
      60_000,
    );
    expect(await editionAt(fleet[0])).toBe(1);
    rmSync(obstacle);
    await until(async () => (await statusAt(nats.url)).healthy, 60_000);
  });
});
