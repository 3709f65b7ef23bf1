import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  fixturePath,
  freePort,
  httpClient,
  POD_RULE,
  podRequest,
  ROOT,
  scratch,
  start,
  startNats,
  until,
  whileRunning,
} from '@usher/testing';
import { expect, test } from 'vitest';
import { expectAccessible, go, numbers, row, see, state, useBrowser } from './test-support/console.ts';
import { manifestFolder, startHook, startMember } from './test-support/fleet.ts';

const open = useBrowser();

test("an aggregator's console names each missing role and an outage of NATS, and its counts never fall", async () => {
  await using nats = await startNats();
  await using hook = await startHook();
  const files = manifestFolder(1, hook);
  const spec = {
    module: 'file://policy.wasm',
    mutating: false,
    settings: { required_drop_capabilities: ['BPF'] },
    rules: [POD_RULE],
    objectSelector: { matchLabels: { wasm: 'yes' } },
  };
  const wasm = {
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name: 'wasm' },
    spec,
  };
  writeFileSync(join(files.path, 'wasm.yaml'), documents(wasm));
  copyFileSync(fixturePath('release-0.1/manifests/policy.wasm'), join(files.path, 'policy.wasm'));
  const member = (id, ...flags) => startMember(id, nats.url, flags, { ready: false });
  const { page, seen } = await open((await member('aggregator')).url);
  await see(page, 'No version is live');
  await see(page, 'no watcher is running');

  const watcher = await member('watcher', '--manifests', files.path);
  await see(page, 'No evaluator is answering');
  await state(page, 'Not protected');
  await expectAccessible(page);
  const evaluators = await Promise.all(['evaluator-1', 'evaluator-2'].map((id) => startMember(id, nats.url)));
  await see(page, 'no dispatcher is running');
  await see(page, 'no sandbox is running');
  await state(page, 'Partly protected');
  await Promise.all([member('dispatcher'), member('sandbox')]);
  await state(page, 'Protected');

  const deny = (evaluator) => evaluator.review('/validate', podRequest({ metadata: { name: 'forbidden' } }));
  await Promise.all(evaluators.map(deny));
  await go(page, 'Policies');
  await numbers(page, 'forbid.static.k8s.io', ['2', '2']);
  await evaluators[0].stop('SIGTERM');
  await deny(evaluators[1]);
  await numbers(page, 'forbid.static.k8s.io', ['3', '3']);
  await page.getByRole('link', { name: 'forbid.static.k8s.io' }).click();
  await see(page, `${files.file}:2`);
  await row(page, 'Denied').first().waitFor();

  await go(page, 'Overview');
  await watcher.stop('SIGTERM');
  await see(page, 'no watcher is running');
  await state(page, 'Needs attention');
  await nats.stop();
  await see(page, 'NATS is down');
  expect(await page.locator('.good').count()).toBe(0);
  await go(page, 'Decisions');
  await see(page, /last heard the fleet \d+ s ago/);
  await see(page, 'Newer decisions cannot be read from NATS');
  expect(seen.errors).toEqual([]);
});

test('npm start leaves no view empty', async () => {
  const [folder, port] = [scratch(), await freePort()];
  const args = ['tools/build/run.mjs', 'tools/tour/src/main.ts', '--listen', `127.0.0.1:${port}`];
  const tour = start(process.execPath, args, { env: { TOUR_DIR: folder } });
  try {
    await whileRunning(tour, () => tour.output.stdout.includes('curl'));
    const call = httpClient(`https://127.0.0.1:${port}`, {
      ca: readFileSync(join(folder, 'example-certs/ca.crt'), 'utf8'),
    });
    const body = readFileSync(join(ROOT, 'examples/reviews/denied.json'), 'utf8');
    expect((await call('/admit', { body })).body.response.allowed).toBe(false);
    await until(async () => (await call('/versions')).body.history.length === 3);

    const { page } = await open(`https://127.0.0.1:${port}/#/audit`);
    await numbers(page, 'team-label', ['2']);
    await numbers(page, 'payments', ['1']);
    await state(page, 'Protected');
    await page.locator('td summary').first().click();
    await expectAccessible(page);
    await page.getByRole('link', { name: 'replica-limit' }).click();
    await see(page, 'Covered');
    await see(page, 'package replicalimit');
    for (const view of ['Policies', 'Decisions', 'Versions', 'Exceptions']) {
      await go(page, view);
      await page.getByRole('table', { name: view === 'Versions' ? 'History' : view }).waitFor();
    }
  } finally {
    await tour.stop('SIGINT');
  }
});
