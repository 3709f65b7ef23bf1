import { join } from 'node:path';
import { makeCertificates, ROOT, sharedApiServer, startUsher, until } from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { registerIn } from './test-support/cluster.ts';

const POLICIES = join(ROOT, 'examples/gatekeeper');
let api, namespace;

function createPod(name, labels, query = '') {
  const containers = [{ name: 'app', image: 'nginx:1', imagePullPolicy: 'Never' }];
  return api.call(`/api/v1/namespaces/${namespace}/pods${query}`, {
    body: { metadata: { name, labels }, spec: { containers } },
  });
}

function createIngress(name, query = '') {
  const body = { metadata: { name }, spec: { rules: [{ host: `${namespace}.example.com` }] } };
  return api.call(`/apis/networking.k8s.io/v1/namespaces/${namespace}/ingresses${query}`, { body });
}

beforeAll(async () => {
  api = await sharedApiServer();
  namespace = await api.newNamespace();
  const tls = await makeCertificates();
  const usher = await startUsher(['serve', '--policies', POLICIES, '--kubeconfig', api.kubeconfig], { tls });
  await registerIn(api, namespace, POLICIES, usher, tls.files.ca);
  await until(async () => (await createPod('probe', {}, '?dryRun=All')).status === 403);
  await until(async () =>
    (await createPod('probe', { owner: 'a' }, '?dryRun=All')).text.includes('"imagePullPolicy":"Always"'),
  );
});

afterAll(() => api?.kubectl(['delete', 'validatingwebhookconfigurations,mutatingwebhookconfigurations', namespace]));

test("a constraint denies in Gatekeeper's words", async () => {
  const { status, body } = await createPod('ownerless', { tier: 'web' });
  expect([status, body.reason]).toEqual([403, 'Forbidden']);
  expect(body.message).toMatch(/denied the request: \[pods-have-owners\] the label owner is missing$/);
});

test('a constraint warns, and an Assign is stored', async () => {
  const { status, headers } = await createPod('good', { owner: 'jane' });
  expect([status, headers.warning]).toEqual([201, '299 - "[pods-have-tiers] the label tier is missing"']);
  const { body } = await api.call(`/api/v1/namespaces/${namespace}/pods/good`);
  expect(body.spec.containers[0].imagePullPolicy).toBe('Always');
});

test('a template sees an Ingress that has just been made, and then its removal', async () => {
  expect((await createIngress('first')).status).toBe(201);
  await until(async () =>
    (await createIngress('second', '?dryRun=All')).body.message?.endsWith(`belongs to ${namespace}/first`),
  );
  await api.kubectl(['delete', 'ingress', 'first', '--namespace', namespace]);
  await until(async () => (await createIngress('second', '?dryRun=All')).status === 201);
});

test('the label that exempts a namespace cannot be set', async () => {
  const { stderr } = await api
    .kubectl(['label', 'namespace', namespace, 'admission.gatekeeper.sh/ignore=yes'])
    .catch((error) => ({ stderr: error.message }));
  expect(stderr).toContain('Only exempt namespace can have the admission.gatekeeper.sh/ignore label');
});
