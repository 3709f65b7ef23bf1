import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  podPolicy,
  podRequest,
  replaceFile,
  runUsher,
  scratch,
  startUsher,
  stopAll,
  until,
  type Usher,
} from '@usher/testing';
import { afterEach, expect, test } from 'vitest';

afterEach(stopAll);

const PREFIX = 'apiserver_manifest_admission_config_controller_';
const PLUGIN = { plugin: 'ValidatingAdmissionPolicy' };

const denyWith = (word: string, name = 'deny') => podPolicy(name, 'false', word);
const serve = (folder: string) => startUsher(['serve', '--manifests', folder]);
const reloads = (usher: Usher, status: string) =>
  usher.metric(`${PREFIX}automatic_reloads_total`, { ...PLUGIN, status });

async function verdict(usher: Usher): Promise<string> {
  const { status, body } = await usher.review('/validate', podRequest());
  if (status !== 200) return `HTTP ${status}`;
  return body.response.allowed ? 'allowed' : body.response.status.message.split(' ').at(-1);
}

const untilVerdict = (usher: Usher, wanted: string) => until(async () => (await verdict(usher)) === wanted);

/** Every verdict that is given while `work` runs. */
async function verdictsDuring(usher: Usher, work: () => Promise<unknown>): Promise<string[]> {
  const seen = new Set<string>();
  let running = true;
  const lane = async () => {
    while (running) seen.add(await verdict(usher));
  };
  await Promise.all([lane(), lane(), work().finally(() => (running = false))]);
  return [...seen].sort();
}

/** Lays files out, and replaces them, as the kubelet does for a ConfigMap. */
function configMap(folder: string, generation: number, text: string) {
  mkdirSync(join(folder, `..${generation}`));
  writeFileSync(join(folder, `..${generation}`, 'p.yaml'), text);
  symlinkSync(`..${generation}`, join(folder, '..data_tmp'));
  renameSync(join(folder, '..data_tmp'), join(folder, '..data'));
  if (generation === 1) symlinkSync('..data/p.yaml', join(folder, 'p.yaml'));
  rmSync(join(folder, `..${generation - 1}`), { recursive: true, force: true });
}

test('edits in place, by rename, of a new file and of a replaced directory take effect', async () => {
  const root = scratch({ 'live/p.yaml': denyWith('one'), 'next/p.yaml': denyWith('five') });
  const folder = join(root, 'live');
  const usher = await serve(folder);
  expect(await verdict(usher)).toBe('one');
  writeFileSync(join(folder, 'p.yaml'), denyWith('two'));
  await untilVerdict(usher, 'two');
  replaceFile(join(folder, 'p.yaml'), denyWith('three'));
  await untilVerdict(usher, 'three');
  writeFileSync(join(folder, 'a.yaml'), denyWith('four', 'a'));
  await untilVerdict(usher, 'four');
  expect(await reloads(usher, 'success')).toBe(4);

  renameSync(folder, join(root, 'old'));
  renameSync(join(root, 'next'), folder);
  await untilVerdict(usher, 'five');
  writeFileSync(join(folder, 'none.yaml'), '# No policies.\n');
  rmSync(join(folder, 'p.yaml'));
  await untilVerdict(usher, 'allowed');
});

test("flipping a ConfigMap's ..data under load never lets the probe through", async () => {
  const folder = scratch();
  configMap(folder, 1, denyWith('odd', 'odd'));
  const usher = await serve(folder);
  const seen = await verdictsDuring(usher, async () => {
    for (let generation = 2; generation < 30; generation++) {
      const word = generation % 2 ? 'odd' : 'even';
      configMap(folder, generation, denyWith(word, word));
      await untilVerdict(usher, word);
    }
  });
  expect(seen).toEqual(['even', 'odd']);
  expect(await reloads(usher, 'failure')).toBeUndefined();
});

test('a file that is emptied, half written or moved aside during an edit never goes live', async () => {
  const folder = scratch({ 'p.yaml': denyWith('old') });
  const file = join(folder, 'p.yaml');
  const usher = await serve(folder);
  const seen = await verdictsDuring(usher, async () => {
    // The pauses play a slow writer. A policy without its binding is valid, and denies nothing.
    const [, policy, binding] = denyWith('new').split('---');
    writeFileSync(file, '');
    await sleep(600);
    appendFileSync(file, policy!);
    await sleep(600);
    appendFileSync(file, `---${binding}`);
    await untilVerdict(usher, 'new');
    renameSync(file, `${file}~`);
    await sleep(600);
    writeFileSync(file, denyWith('newer'));
    await untilVerdict(usher, 'newer');
    for (let turn = 0; turn < 200; turn++) await sleep(1, writeFileSync(file, denyWith(turn % 2 ? 'new' : 'old')));
    await untilVerdict(usher, 'new');
  });
  expect(['new', 'newer', 'old']).toEqual(expect.arrayContaining(seen));
});

test('a hash shows in the metrics only once it answers reviews, and only once', async () => {
  const folder = scratch({ 'p.yaml': denyWith('0') });
  const usher = await serve(folder);
  for (let number = 1; number <= 20; number++) {
    const text = denyWith(`${number}`, `p${number}`);
    const hash = `sha256:${createHash('sha256').update(`${text}\0`).digest('hex')}`;
    replaceFile(join(folder, 'p.yaml'), text);
    expect(await until(() => usher.metric(`${PREFIX}last_config_info`, { ...PLUGIN, hash }))).toBe(1);
    expect(await verdict(usher)).toBe(`${number}`);
  }
  expect(await usher.metric(`${PREFIX}last_config_info`, PLUGIN)).toBe(1);
  expect(await reloads(usher, 'success')).toBe(21);
  expect(await usher.metric('usher_swaps_total', { result: 'committed' })).toBe(21);
});

test('a broken edit changes nothing and shows in the log, the metrics and the status; the mended one takes effect', async () => {
  const folder = scratch({ 'p.yaml': denyWith('good') });
  const usher = await serve(folder);
  const status = () => runUsher(['status', '--url', usher.url]);
  expect(await status()).toMatchObject({ code: 0 });
  replaceFile(join(folder, 'p.yaml'), podPolicy('deny', 'object.('));
  await until(() => reloads(usher, 'failure'));
  expect(await verdict(usher)).toBe('good');
  await until(() =>
    usher.logs().some(({ level, problems }) => level === 'error' && String(problems).includes('p.yaml:2:')),
  );
  expect(await usher.metric('usher_config_reload_failing')).toBe(1);
  expect(await usher.metric('usher_config_drift')).toBe(1);
  expect(await status()).toMatchObject({ code: 1, stdout: expect.stringMatching(/not in force: .*p\.yaml:2:/) });

  replaceFile(join(folder, 'p.yaml'), denyWith('mended'));
  await untilVerdict(usher, 'mended');
  await until(async () => (await usher.metric('usher_config_drift')) === 0);
  expect([await reloads(usher, 'success'), await reloads(usher, 'failure')]).toEqual([2, 1]);
  expect(await usher.metric('usher_config_reload_failing')).toBe(0);
});

test("the authorization configuration has upstream's reload metrics too", async () => {
  const prefix = 'apiserver_authorization_config_controller_';
  const cluster = { clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }], 'current-context': 'c' };
  const root = scratch({
    kubeconfig: JSON.stringify({ ...cluster, contexts: [{ name: 'c', context: { cluster: 'c' } }] }),
  });
  const webhook = {
    timeout: '3s',
    subjectAccessReviewVersion: 'v1',
    failurePolicy: 'Deny',
    connectionInfo: { type: 'KubeConfigFile', kubeConfigFile: join(root, 'kubeconfig') },
  };
  const head = { apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AuthorizationConfiguration' };
  const text = (name: string) => JSON.stringify({ ...head, authorizers: [{ type: 'Webhook', name, webhook }] });
  const file = join(root, 'authorization.json');
  replaceFile(file, text('one'));
  const usher = await startUsher(['serve', '--authorization-config', file]);
  replaceFile(file, '{');
  await until(() => usher.metric(`${prefix}automatic_reloads_total`, { status: 'failure' }));
  replaceFile(file, text('two'));
  const hash = `sha256:${createHash('sha256').update(text('two')).digest('hex')}`;
  await until(() => usher.metric(`${prefix}last_config_info`, { hash }));
  expect(await usher.metric(`${prefix}automatic_reloads_total`, { status: 'success' })).toBe(2);
});

test('a broken start exits with 1 and names the file and line, and a missing directory with 2', async () => {
  const start = (...args: string[]) => runUsher(['serve', '--listen', '127.0.0.1:0', '--insecure-http', ...args]);
  const broken = await start('--manifests', scratch({ 'p.yaml': `# one\n# two\n${podPolicy('deny', 'object.(')}` }));
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining('p.yaml:4:') });
  expect(await start('--manifests', join(scratch(), 'absent'))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('absent'),
  });
  expect(await start()).toMatchObject({ code: 2, stderr: expect.stringContaining('--manifests') });
});
