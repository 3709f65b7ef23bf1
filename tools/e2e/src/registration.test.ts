import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificates, podPolicy, replaceFile, runUsher, scratch, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { registration } from './test-support/cluster.ts';

const tls = await makeCertificates();
const URL = ['--url', 'https://127.0.0.1:8443'];
const manifests = ['--manifests', scratch({ 'a.yaml': podPolicy('a', 'true') })];

test('the static form passes usher lint, and its coverage is checked from the files', async () => {
  const folder = scratch();
  const file = join(folder, 'admission-configuration.yaml');
  const print = (...args: string[]) =>
    registration('static', ...args, ...URL, '--ca-file', tls.files.ca, '--output-dir', folder);
  await print('--api-policies');
  expect(await runUsher(['lint', '--strict', '--admission-control-config-file', file])).toMatchObject({ code: 0 });

  const own = scratch({ 'a.yaml': podPolicy('a', 'true') });
  await print('--manifests', own);
  const flags = ['--manifests', own, '--static-registration', file];
  expect(await runUsher(['registration', '--check', ...flags])).toMatchObject({ code: 0 });
  await using usher = await startUsher(['serve', ...flags, '--shutdown-grace', '0']);
  await until(async () => (await usher.metric('usher_registration_uncovered_rules')) === 0);

  replaceFile(join(own, 'a.yaml'), podPolicy('a', 'true').replace('"pods"', '"services"'));
  await until(async () => (await usher.metric('usher_registration_uncovered_rules')) === 1);
  expect(await runUsher(['registration', '--check', ...flags])).toMatchObject({ code: 1 });
  await until(async () => (await usher.metric('usher_fleet_problems', { kind: 'uncovered-rule' })) === 1);
  expect((await usher.call('/fleet')).body).toMatchObject({
    healthy: false,
    problems: [{ message: expect.stringMatching(/does not cover.*services/) }],
  });
});

test('the CA bundle holds the certificates of a file as Windows saves it, and never its key', async () => {
  const text = `\uFEFF${tls.key}${tls.ca}${tls.cert}`.replaceAll('\n', '\r\n');
  const printed = await registration(...manifests, ...URL, '--ca-file', join(scratch({ pem: text }), 'pem'));
  expect(atob(/caBundle: (.*)/.exec(printed)![1]!)).toBe(tls.ca + tls.cert);
});

test('the exemption in the manual is the printed one', async () => {
  const compact = (text: string) => text.replace(/[\s'"]|>-/g, '');
  const [, documented = ''] = /```yaml\n(matchConditions:[^`]*)```/.exec(readFileSync('docs/cluster.md', 'utf8'))!;
  expect(compact(await registration('--api-policies', ...URL))).toContain(compact(documented));
});

test.each([
  [[...manifests], 'give --url or --service'],
  [[...URL], 'nothing to register'],
  [[...manifests, '--url', 'http://127.0.0.1'], 'only an https URL'],
  [[...manifests, '--url', 'https://127.0.0.1/validate'], 'Leave out the route'],
  [[...manifests, '--service', 'usher:99999'], 'Give NAME or NAME:PORT'],
  [[...manifests, ...URL, '--ca-file', tls.files.key], 'holds no PEM certificate'],
  [['static', ...manifests, '--service', 'usher'], 'static needs --url'],
  [['authorization', ...manifests, ...URL], 'no authorization rule'],
  [[...manifests, '--check'], '--check needs --kubeconfig'],
])('bad flags get a message and print nothing (%#)', async (args, words) => {
  const result = await runUsher(['registration', ...args]);
  expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
});

test('--api-policies needs a cluster', async () => {
  const result = await runUsher(['serve', '--api-policies', '--insecure-http', '--listen', '127.0.0.1:0']);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('needs --kubeconfig or --in-cluster') });
});
