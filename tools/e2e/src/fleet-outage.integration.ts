import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, runUsher, scratch, startNats, stopAll, until } from '@usher/testing';
import { afterEach, expect, test } from 'vitest';
import {
  editionAt,
  manifestFolder,
  observe,
  startHook,
  startLoad,
  startMember,
  untilEdition,
} from './test-support/fleet.ts';
import { findBreaches } from './test-support/swap-checker.ts';

afterEach(stopAll);

test('evaluators outlive NATS, one restarts from its state, and swaps resume with the store kept or lost', async () => {
  const port = await freePort();
  const url = `nats://127.0.0.1:${port}`;
  const files = manifestFolder();
  const state = join(scratch(), 'state');
  const saved = join(state, 'snapshot.jsonl');
  const early = { ready: false };
  const [steady, first, strict] = await Promise.all([
    startMember('evaluator-steady', url, [], early),
    startMember('evaluator-saving', url, ['--state-dir', state], early),
    startMember('evaluator-strict', url, ['--max-staleness', '5s'], early),
    startMember('watcher', url, ['--manifests', files.path], early),
  ]);
  expect((await observe('', steady)).status).toBe(503);
  expect((await steady.call('/readyz')).status).toBe(503);
  expect(steady.output.stderr).toContain('snapshots are not signed');
  expect(await runUsher(['status', '--nats-url', url])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot connect'),
  });

  let nats = await startNats({ port });
  await untilEdition(1, [steady, first, strict]);
  await until(() => existsSync(saved));
  await using load = startLoad({ steady });

  await nats.stop();
  await first.stop();
  const restarted = await startMember('evaluator-saving', url, ['--state-dir', state]);
  expect(await observe('', restarted, 'forbidden')).toMatchObject({ allowed: false, celEdition: 1 });
  await until(async () => (await steady.metric('usher_config_stale')) === 1);
  await until(async () => (await observe('', strict)).status === 503);
  expect((await strict.call('/readyz')).text).toContain('--max-staleness');

  files.write(2);
  nats = await startNats({ port, storeDir: nats.storeDir });
  await untilEdition(2, [steady, restarted, strict]);
  expect(await steady.metric('usher_config_stale')).toBe(0);

  await nats.stop();
  nats = await startNats({ port });
  // Only a restored store can give a newcomer the live version.
  const newcomer = await startMember('evaluator-new', url);
  expect(await editionAt(newcomer)).toBe(2);
  files.write(3);
  await untilEdition(3, [steady, restarted, strict, newcomer]);
  const observations = await load.stop();
  expect(observations.filter(({ status }) => status !== 200)).toEqual([]);
  expect(findBreaches(observations)).toEqual([]);

  await until(() => readFileSync(saved, 'utf8').includes('cel-edition-3'));
  await Promise.all([nats.stop(), restarted.stop()]);
  writeFileSync(saved, readFileSync(saved, 'utf8').replace("!= 'forbidden'", "!= 'xxxxxxxxx'"));
  const damaged = await startMember('evaluator-saving', url, ['--state-dir', state], early);
  await until(() => damaged.output.stderr.includes('does not match its digest'));
  expect((await observe('', damaged, 'forbidden')).status).toBe(503);
});

test('a request keeps its version while the fleet moves on, and fails closed with no dispatcher', async () => {
  const { url } = await startNats();
  let release: (() => void) | undefined;
  let calls = 0;
  await using hook = await startHook(() => calls++ === 0 && new Promise<void>((resolve) => (release = resolve)));
  const files = manifestFolder(1, { ...hook, timeoutSeconds: 30 });
  const [evaluator, dispatcher] = await Promise.all([
    startMember('evaluator', url),
    startMember('dispatcher', url),
    startMember('watcher', url, ['--manifests', files.path]),
  ]);
  const slow = observe('', evaluator);
  await until(() => release);
  files.write(2);
  await untilEdition(2, [evaluator]);
  release!();
  expect(await slow).toMatchObject({ allowed: true, celEdition: 1, hookEdition: 1 });

  await dispatcher.stop('SIGTERM');
  expect(await observe('', evaluator)).toMatchObject({ status: 200, allowed: false, hookEdition: undefined });
});
