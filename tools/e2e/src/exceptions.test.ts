import { join } from 'node:path';
import { expect, test } from 'vitest';
import { documents, podPolicy, podRequest, runUsher, scratch, startUsher, until } from '@usher/testing';

const POLICY = podPolicy('no-host-pid', '!has(object.spec.hostPID)', 'no host PID');
const exception = (expires, policy = 'no-host-pid.static.k8s.io') =>
  documents({
    apiVersion: 'usher/v1',
    kind: 'Exception',
    metadata: { name: 'grace' },
    spec: { policies: [policy], match: { names: ['web'] }, expires, reason: 'until the new agent ships' },
  });

const spec = { hostPID: true, containers: [{ name: 'app', image: 'app:1' }] };
const request = podRequest({ spec });
const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'shop' },
  spec: { template: { spec } },
};
const suite = {
  apiVersion: 'usher/v1',
  kind: 'TestSuite',
  cases: [{ name: 'excused', object: request.object, expect: { verdict: 'allow' } }],
};
const inputs = scratch({
  'pod.yaml': documents(request.object),
  'deployment.yaml': documents(deployment),
  'suite.yaml': documents(suite),
  'traffic.jsonl': JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }),
});
const strict = scratch({ 'policy.yaml': POLICY });
const excusing = scratch({ 'policy.yaml': POLICY, 'grace.yaml': exception('2027-03-01T00:00:00Z') });

test.each([
  ['2027-02-28T23:59:59Z', { check: 0, test: 0, diff: 1, lint: 0 }],
  ['2027-03-01T00:00:00Z', { check: 1, test: 1, diff: 0, lint: 1 }],
])('at %s the commands agree', async (now, codes) => {
  const code = async (...args) => (await runUsher([...args, '--policies', excusing, '--now', now])).code;
  expect({
    check: await code('check', join(inputs, 'pod.yaml')),
    test: await code('test', join(inputs, 'suite.yaml')),
    diff: await code('diff', '--candidate-policies', strict, join(inputs, 'traffic.jsonl')),
    lint: await code('lint', '--strict'),
  }).toEqual(codes);
});

test('check lists what was excused, and an expired exception is only a warning', async () => {
  const check = ['check', '--manifests', excusing, join(inputs, 'pod.yaml'), '--now', '2027-01-01', '-o', 'json'];
  expect(JSON.parse((await runUsher(check)).stdout).results[0].excepted).toMatchObject([
    { policy: 'no-host-pid.static.k8s.io', exception: 'grace', message: 'no host PID' },
  ]);
  const lint = await runUsher(['lint', '--policies', excusing, '--now', '2028-01-01']);
  expect(lint).toMatchObject({ code: 0, stdout: expect.stringContaining('it has expired') });
});

test("an exception may name a policy that no file has only beside the cluster's own", async () => {
  const lint = ['lint', '--policies', scratch({ 'all.yaml': POLICY + exception('2999-01-01T00:00:00Z', 'stored') })];
  expect([(await runUsher(lint)).code, (await runUsher([...lint, '--api-policies'])).code]).toEqual([1, 0]);
});

test('check says whether the workload or only its Pods would be refused', async () => {
  const check = async (...more) =>
    (await runUsher(['check', '--policies', strict, join(inputs, 'deployment.yaml'), ...more])).stdout;
  expect(await check()).toContain('the Deployment would be stored, and its Pods refused');
  const atOnce = await check('--workloads');
  expect(atOnce).toMatch(
    /: Deployment default\/shop is denied\n {2}denied by no-host-pid.static.k8s.io, for its Pod: no host PID/,
  );
  expect(atOnce).not.toContain('the Pod of');
});

test('a server stops excusing at the expiry, in the same version', async () => {
  const expires = new Date(Date.now() + 15_000);
  const policies = scratch({ 'all.yaml': POLICY + exception(expires.toISOString()) });
  const usher = await startUsher(['serve', '--policies', policies]);
  const first = await usher.review('/validate', request);
  expect(first.body.response).toMatchObject({ allowed: true, warnings: [expect.stringContaining('"grace"')] });
  expect(await usher.metric('usher_excepted_total', { exception: 'grace' })).toBe(1);
  expect(await usher.metric('usher_exception_expiry_timestamp_seconds')).toBe(expires.getTime() / 1000);

  const denied = await until(async () => {
    const answer = await usher.review('/validate', request);
    return !answer.body.response.allowed && answer;
  }, 40_000);
  expect(Date.now()).toBeGreaterThanOrEqual(expires.getTime());
  expect(denied.headers['usher-config-version']).toBe(first.headers['usher-config-version']);
});
