// The command is built with one more entry in the list of dialects, and with no other change.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { documents, podRequest, replaceFile, ROOT, run, scratch, startNats, until } from '@usher/testing';
// eslint-disable-next-line @nx/enforce-module-boundaries -- the build is plain JavaScript, and has no import path
import { bundle } from '../../build/bundle.mjs';
import { fleetAt, startMember } from './test-support/fleet.ts';

const ENTRY = `ENTRIES.push({
  name: 'toy',
  groups: ['toy.example.com'],
  load: async () => (await import(${JSON.stringify(join(import.meta.dirname, 'test-support/toy-dialect.ts'))})).toy,
});`;

const listingToy = {
  name: 'toy',
  setup: (build) =>
    build.onLoad({ filter: /libs.dialects.list\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8') + ENTRY,
      loader: 'ts',
    })),
};

// Inside the checkout, where Node finds the packages.
const outdir = mkdtempSync(join(ROOT, '.cache/toy-'));
const path = join(outdir, 'usher.js');
beforeAll(() => bundle({ usher: 'apps/cli/src/main.ts' }, outdir, [listingToy]));
afterAll(() => rmSync(outdir, { recursive: true }));

const usher = (...args) => run(process.execPath, [path, ...args]);
const banning = (name, resource = 'pods') =>
  documents({
    apiVersion: 'toy.example.com/v1',
    kind: 'BannedName',
    metadata: { name: 'ban' },
    spec: { resource, name },
  });

test('lint, check and registration know the format', async () => {
  const policies = scratch({ 'ban.yaml': banning('web') });
  expect(await usher('lint', '--policies', policies)).toMatchObject({ code: 0 });
  const wrong = await usher('lint', '--policies', scratch({ 'ban.yaml': banning('web', '') }));
  expect(wrong).toMatchObject({ code: 1, stdout: expect.stringMatching(/ban\.yaml:\d+[^]*spec\.resource/) });

  const pod = join(scratch({ 'pod.yaml': documents(podRequest().object) }), 'pod.yaml');
  const checked = await usher('check', '--policies', policies, pod);
  expect(checked).toMatchObject({ code: 1, stdout: expect.stringContaining('denied by ban: the name web is banned') });

  const other = scratch({ 'ban.yaml': banning('web', 'services') });
  const { stdout } = await usher('registration', '--policies', other, '--url', 'https://127.0.0.1:8443');
  expect(stdout).toMatch(/ValidatingWebhookConfiguration[^]*services/);
});

test('a fleet denies by it, swaps it and lists it', async () => {
  const policies = scratch({ 'ban.yaml': banning('web') });
  const nats = await startNats();
  const member = (id, ...args) => startMember(id, nats.url, args, { path });
  const [, aggregator, ...evaluators] = await Promise.all([
    member('watcher-1', '--policies', policies),
    member('aggregator-1'),
    member('evaluator-1'),
    member('evaluator-2'),
  ]);
  const answers = () =>
    Promise.all(evaluators.map(async (each) => (await each.review('/validate', podRequest())).body.response));
  expect(await answers()).toMatchObject(
    Array(2).fill({ allowed: false, status: { message: 'the name web is banned' } }),
  );

  const { version } = await until(async () => {
    const status = await fleetAt(aggregator);
    return status.version && status;
  });
  expect((await usher('show', version, '--url', aggregator.url)).stdout).toMatch(/BannedName.*ban|ban.*BannedName/);

  replaceFile(join(policies, 'ban.yaml'), banning('shop'));
  await until(async () => (await answers())[0].allowed);
  expect(await answers()).toMatchObject([{ allowed: true }, { allowed: true }]);

  // A member that lacks the format refuses the whole version, and the status says why.
  const plain = await startMember('evaluator-3', nats.url, [], { ready: false });
  await until(async () => JSON.stringify(await fleetAt(aggregator)).includes('toy.example.com/BannedName'));
  expect((await plain.review('/validate', podRequest())).status).toBe(503);
});
