import { expect, test } from 'vitest';
import { httpClient, makeCertificates, podRequest, runUsher, scratch, startUsher, until } from '@usher/testing';
import { fleetAt, manifestFolder, startHook } from './test-support/fleet.ts';
import { expectCleanSwaps, workerPids } from './test-support/workers.ts';

const isAlive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

test('the workers of usher serve share the load and swap as one', async () => {
  await using hook = await startHook();
  const files = manifestFolder(1, hook);
  const args = ['serve', '--manifests', files.path, '--workers', '2', '--id', 'box', '--shutdown-grace', '0'];
  await using usher = await startUsher(args, { tls: await makeCertificates() });
  await expectCleanSwaps(usher, files.write);

  expect((await usher.call('/')).text).toContain('forbid.static.k8s.io');
  const evaluators = (await fleetAt(usher)).members.filter(({ role }) => role === 'evaluator');
  expect(evaluators.map(({ id }) => id)).toEqual(['box-evaluator-1', 'box-evaluator-2']);
  expect(await usher.stop('SIGTERM')).toBe(0);
  expect(workerPids(usher).filter(isAlive)).toEqual([]);
});

test('a worker that dies is replaced, and none outlives the primary', async () => {
  await using usher = await startUsher(['serve', '--manifests', manifestFolder().path, '--workers', '2']);
  process.kill(workerPids(usher)[0], 'SIGKILL');
  await until(() => workerPids(usher).length === 3);

  const fresh = () => httpClient(usher.url);
  await until(async () => (await fresh()('/readyz')).status === 200);
  const body = {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: podRequest({ metadata: { name: 'forbidden' } }),
  };
  for (let turn = 0; turn < 4; turn++) expect((await fresh()('/validate', { body })).body.response.allowed).toBe(false);
  // The workers hold the primary's output open, so this resolves only once they have ended too.
  await usher.stop('SIGKILL');
});

test('a worker that cannot start ends the command with its cause', async () => {
  const args = [
    '--manifests',
    scratch(),
    '--workers',
    '2',
    '--insecure-http',
    '--listen',
    ':0',
    '--kubeconfig',
    'missing.yaml',
  ];
  expect(await runUsher(['serve', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('missing.yaml'),
  });
});
