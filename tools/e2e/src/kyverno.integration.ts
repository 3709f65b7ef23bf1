import { join } from 'node:path';
import { makeCertificates, ROOT, runUsher, sharedApiServer, startUsher, until } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';

const POLICIES = join(ROOT, 'examples/kyverno');
let api, namespace;

const podSpec = (image) => ({ containers: [{ name: 'app', image, imagePullPolicy: 'IfNotPresent' }] });

function createDeployment(name, image, query = '?dryRun=All') {
  const labels = { app: name };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec(image) } };
  return api.call(`/apis/apps/v1/namespaces/${namespace}/deployments${query}`, { body: { metadata: { name }, spec } });
}

beforeAll(async () => {
  api = await sharedApiServer();
  namespace = await api.newNamespace();
  const tls = await makeCertificates();
  const usher = await startUsher(['serve', '--policies', POLICIES, '--kubeconfig', api.kubeconfig], { tls });
  // Usher's own registration, which must cover the controllers, confined to this test's namespace.
  const { stdout } = await runUsher([
    'registration',
    '--policies',
    POLICIES,
    '--url',
    usher.url,
    '--ca-file',
    tls.files.ca,
  ]);
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
  await api.apply(
    ...loadAll(stdout)
      .filter((object) => object?.webhooks)
      .map(({ apiVersion, kind, webhooks }) => ({
        ...{ apiVersion, kind, metadata: { name: namespace } },
        webhooks: webhooks.map((webhook) => ({ ...webhook, namespaceSelector })),
      })),
  );
  await until(async () => (await createDeployment('probe', 'nginx')).status !== 201);
  await until(async () =>
    (await createDeployment('probe', 'registry.example.com/a')).text.includes('"imagePullPolicy":"Always"'),
  );
});

afterAll(() => api?.kubectl(['delete', 'validatingwebhookconfigurations,mutatingwebhookconfigurations', namespace]));

test("a Pod policy denies a Deployment in Kyverno's words", async () => {
  const { status, body } = await createDeployment('web', 'nginx', '');
  expect(status).toBe(400);
  expect(body.message).toMatch(
    /denied the request: Policy known-registries failed: images must come from registry\.example\.com$/,
  );
});

test('a mutation is stored', async () => {
  const path = `/api/v1/namespaces/${namespace}/pods`;
  await api.call(path, { body: { metadata: { name: 'good' }, spec: podSpec('registry.example.com/app:1') } });
  expect((await api.call(`${path}/good`)).body.spec.containers[0].imagePullPolicy).toBe('Always');
});

test('a PolicyException excuses', async () => {
  expect((await createDeployment('legacy-web', 'nginx', '')).status).toBe(201);
});

test('a policy reads a ConfigMap that has just changed', async () => {
  const allow = (allowed) =>
    api.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'registries', namespace }, data: { allowed } });
  await allow('index.docker.io');
  await until(async () => (await createDeployment('web', 'nginx')).status === 201);
  await allow('a.example,b.example');
  await until(async () => (await createDeployment('web', 'nginx')).body.message?.endsWith('a.example or b.example'));
});
