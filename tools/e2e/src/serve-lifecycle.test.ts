import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import {
  documents,
  freePort,
  makeCertificates,
  POD_RULE,
  podPolicy,
  podRequest,
  runUsher,
  scratch,
  startTlsServer,
  startUsher,
  until,
} from '@usher/testing';

test('with nothing loaded it listens, is unready and answers reviews with 503', async () => {
  await using usher = await startUsher(['evaluator', '--nats-url', `nats://127.0.0.1:${await freePort()}`], {
    ready: false,
  });
  expect((await usher.call('/livez')).status).toBe(200);
  expect((await usher.call('/readyz')).status).toBe(503);
  for (const route of ['/mutate', '/validate', '/admit', '/authorize']) {
    expect(await usher.review(route, podRequest())).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  }
});

test('after SIGTERM it is unready, and answers with Connection: close', async () => {
  await using usher = await startUsher(['serve', '--manifests', scratch(), '--shutdown-grace', '1m']);
  usher.child.kill('SIGTERM');
  await until(async () => (await usher.call('/readyz')).status === 503);
  expect(await usher.review('/validate', podRequest())).toMatchObject({
    status: 200,
    headers: { connection: 'close' },
  });
});

test('a shutdown finishes what is in flight, and does not wait for idle connections', async () => {
  const tls = await makeCertificates();
  let release;
  await using webhook = await startTlsServer(tls, async (body) => {
    await new Promise((resolve) => (release = resolve));
    const { apiVersion, kind, request } = JSON.parse(body);
    return { apiVersion, kind, response: { uid: request.uid, allowed: true, warnings: ['finished'] } };
  });
  const hook = {
    name: 'slow.example.com',
    clientConfig: { url: webhook.url, caBundle: tls.caBundle },
    rules: [POD_RULE],
  };
  const configuration = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'slow.static.k8s.io' },
    webhooks: [{ ...hook, sideEffects: 'None', admissionReviewVersions: ['v1'], timeoutSeconds: 30 }],
  };
  const manifests = scratch({ 'slow.yaml': documents(configuration) });
  await using usher = await startUsher(['serve', '--manifests', manifests, '--shutdown-grace', '0']);
  const idle = connect(Number(new URL(usher.url).port), '127.0.0.1').resume();
  await once(idle, 'connect');

  const answer = usher.review('/validate', podRequest());
  await until(() => release);
  usher.child.kill('SIGTERM');
  await once(idle, 'close');
  release();
  expect((await answer).body.response).toMatchObject({ allowed: true, warnings: ['finished'] });
  expect(await usher.ended).toBe(0);
});

test('flags come from the environment, and the command line wins', async () => {
  const denying = scratch({ 'a.yaml': podPolicy('no', 'false') });
  const allows = async (args) => {
    await using usher = await startUsher(['serve', ...args], {
      env: { USHER_MANIFESTS: denying, USHER_KUBECONFIG: '' },
    });
    return (await usher.review('/validate', podRequest())).body.response.allowed;
  };
  expect(await allows([])).toBe(false);
  expect(await allows(['--manifests', scratch()])).toBe(true);
});

test('a start without namespaces warns of each policy that reads them', async () => {
  const policies = podPolicy('reads', 'has(namespaceObject.metadata.labels.team)') + podPolicy('plain', 'true');
  await using usher = await startUsher(['serve', '--manifests', scratch({ 'a.yaml': policies })]);
  await until(() => usher.logs().some(({ msg }) => msg === 'started'));
  const warned = usher.logs().filter(({ msg }) => msg.includes('only its name label'));
  expect(warned.map(({ hook }) => hook)).toEqual(['reads.static.k8s.io']);
});

test.each([
  [['serve', '--no-such-flag'], 'unknown option'],
  [['serve'], '--manifests'],
  [['evaluator', '--insecure-http'], '--nats-url is required'],
  [['serve', '--listen', 'localhost'], 'HOST:PORT'],
  [['serve', '--shutdown-grace', '5'], 'with a unit'],
])('usher %j exits with 2 and says why', async (args, cause) => {
  expect(await runUsher(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test("--version works, and every command's help has an example", async () => {
  expect((await runUsher(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
  const names = [...(await runUsher(['--help'])).stdout.matchAll(/^ {2}([a-z]+) {2,}[A-Z]/gm)].map(([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(['serve', 'lint', 'certs']));
  for (const name of names)
    expect((await runUsher([name, '--help'])).stdout, name).toMatch(new RegExp(`Examples?:[^]*usher ${name}`));
});
