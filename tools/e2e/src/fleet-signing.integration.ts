import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectNats, defineTopic, type Bus } from '@usher/bus';
import { configurationFromText } from '@usher/dialects';
import { packSnapshot, WEBHOOK_CALL } from '@usher/fleet';
import { runUsher, scratch, startNats, stopAll, until, type Nats, type Usher } from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { edition, editionAt, manifestFolder, observe, startMember, untilEdition } from './test-support/fleet.ts';

function makeKeys() {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const folder = scratch({
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
    pub: publicKey.export({ type: 'spki', format: 'pem' }),
  });
  return { sign: ['--signing-key-file', join(folder, 'key')], verify: ['--verify-key-file', join(folder, 'pub')] };
}

const ANNOUNCEMENTS = defineTopic<unknown>('usher.config.version');
const [keys, otherKeys, files, state] = [makeKeys(), makeKeys(), manifestFolder(), scratch()];
const startWatcher = () => startMember('watcher', nats.url, ['--manifests', files.path, ...keys.sign]);
const startEvaluator = () => startMember('evaluator', nats.url, ['--state-dir', state, ...keys.verify]);
const untilLogged = (usher: Usher, text: string) => until(() => usher.output.stderr.includes(text));

let nats: Nats, watcher: Usher, evaluator: Usher, dispatcher: Usher;
/** A client with every right on this test's own bus, and no key. */
let stranger: Bus;
let first: { version: string; entry: string; document: Uint8Array };
const overheard: unknown[] = [];

async function overwriteEntry(value: string) {
  await until(async () => stranger.values.put('live', value, (await stranger.values.get('live'))?.revision ?? 0));
}

beforeAll(async () => {
  nats = await startNats();
  stranger = await connectNats({ url: nats.url, role: 'operator' });
  const stopListening = stranger.subscribe(ANNOUNCEMENTS, (message) => overheard.push(message));
  [watcher, evaluator, dispatcher] = await Promise.all([
    startWatcher(),
    startEvaluator(),
    startMember('dispatcher', nats.url, keys.verify),
  ]);
  files.write(2);
  const version = await untilEdition(2, [evaluator]);
  first = {
    version,
    entry: (await stranger.values.get('live'))!.value,
    document: (await stranger.objects.get(version))!,
  };
  files.write(3);
  await untilEdition(3, [evaluator]);
  stopListening();
});
afterAll(() => Promise.all([stranger.close(), stopAll()]));

test('an activation needs the key', async () => {
  const activate = (...flags: string[]) => runUsher(['activate', first.version, '--nats-url', nats.url, ...flags]);
  expect(await activate()).toMatchObject({ code: 2, stderr: expect.stringContaining('is not signed') });
  expect(await activate(...otherKeys.sign)).toMatchObject({ code: 2, stderr: expect.stringContaining('trusted key') });
  expect(await editionAt(evaluator)).toBe(3);
  expect(evaluator.output.stderr).not.toContain('snapshots are not signed');
});

test('a dispatcher serves no snapshot that a signed entry has not named', async () => {
  const planted = packSnapshot(await configurationFromText(edition(666)));
  await stranger.objects.put(planted.version, planted.document);
  const call = stranger.request(WEBHOOK_CALL, { version: planted.version } as never, { timeoutMs: 30_000 });
  await expect(call).rejects.toThrow('is not one of the recent live versions');
  await dispatcher.stop('SIGTERM');
});

test('the watcher repairs an entry that was replayed', async () => {
  await overwriteEntry(first.entry);
  await until(async () => (await stranger.values.get('live'))!.value !== first.entry);
  expect(await editionAt(evaluator)).toBe(3);
});

test('a watcher with another key changes nothing', async () => {
  await watcher.stop('SIGTERM');
  const impostor = await startMember(
    'watcher-x',
    nats.url,
    ['--manifests', manifestFolder(666).path, ...otherKeys.sign],
    { ready: false },
  );
  await untilLogged(evaluator, 'the announcement is not signed by a trusted key');
  await impostor.stop('SIGTERM');

  const planted = packSnapshot(await configurationFromText(edition(666)));
  await stranger.objects.put(planted.version, planted.document);
  const { payload, signature } = JSON.parse(first.entry);
  const forged = JSON.stringify({ ...JSON.parse(payload), version: planted.version, sequence: 2 ** 50 });
  await overwriteEntry(JSON.stringify({ payload: forged, signature }));
  await untilLogged(evaluator, 'the entry is not signed by a trusted key');
  await overwriteEntry(JSON.stringify({ payload: forged }));
  await untilLogged(evaluator, 'the entry is not signed"');
  expect(await editionAt(evaluator)).toBe(3);
});

test('a replay fails after NATS has lost its store, for a running, a restarted and a new evaluator', async () => {
  await nats.stop();
  nats = await startNats({ port: nats.port });
  await overwriteEntry(first.entry);
  await stranger.objects.put(first.version, first.document);
  const replay = async (to: Usher, sign: string) => {
    await untilLogged(to, sign);
    for (const message of overheard) stranger.publish(ANNOUNCEMENTS, message);
    // Messages arrive in order, so once this one is refused the others have been dealt with.
    const refusals = () => to.metric('usher_config_refusals_total', { what: 'announcement' });
    const before = await refusals();
    stranger.publish(ANNOUNCEMENTS, { payload: '{}' });
    await until(async () => (await refusals()) !== before);
  };
  expect(overheard.length).toBeGreaterThan(6);

  await replay(evaluator, 'older entry');
  expect(await editionAt(evaluator)).toBe(3);

  await until(() => readFileSync(join(state, 'snapshot.jsonl'), 'utf8').includes('cel-edition-3'));
  await evaluator.stop('SIGTERM');
  const newcomer = await startMember('evaluator-new', nats.url, keys.verify, { ready: false });
  evaluator = await startEvaluator();
  await replay(evaluator, 'older entry');
  expect(await editionAt(evaluator)).toBe(3);
  await until(async () => (await newcomer.call('/readyz')).text.includes('is not a replay'));
  await replay(newcomer, '');
  expect((await observe('', newcomer)).status).toBe(503);

  watcher = await startWatcher();
  expect(await until(() => editionAt(newcomer))).toBe(3);
  await newcomer.stop('SIGTERM');
});

test('with the key, an activation works', async () => {
  const { version } = await observe('', evaluator);
  files.write(4);
  await untilEdition(4, [evaluator]);
  expect(await runUsher(['activate', version!, '--nats-url', nats.url, ...keys.sign])).toMatchObject({ code: 0 });
  expect(await editionAt(evaluator)).toBe(3);
});

test('a saved state that another key signed is ignored', async () => {
  await Promise.all([evaluator.stop('SIGTERM'), nats.stop()]);
  const wary = await startMember('evaluator', nats.url, ['--state-dir', state, ...otherKeys.verify], { ready: false });
  await untilLogged(wary, 'ignored the saved snapshot');
  expect((await observe('', wary)).status).toBe(503);
});
