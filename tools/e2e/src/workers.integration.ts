import { expect, test } from 'vitest';
import { scratch, startNats, until } from '@usher/testing';
import { editionAt, manifestFolder, startHook, startMember } from './test-support/fleet.ts';
import { expectCleanSwaps } from './test-support/workers.ts';

test("an evaluator's workers swap as one on NATS, and restart from the state directory without it", async () => {
  await using nats = await startNats();
  await using hook = await startHook();
  const files = manifestFolder(1, hook);
  await startMember('watcher-1', nats.url, ['--manifests', files.path]);
  await startMember('dispatcher-1', nats.url);
  const flags = ['--workers', '2', '--state-dir', scratch()];
  const evaluator = await startMember('evaluator-1', nats.url, flags);
  await expectCleanSwaps(evaluator, files.write);

  expect(await evaluator.stop('SIGTERM')).toBe(0);
  await nats.stop();
  const restarted = await startMember('evaluator-1', nats.url, flags);
  expect(await until(() => editionAt(restarted))).toBe(11);
});
