import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import {
  documents,
  makeCertificates,
  replaceFile,
  ROOT,
  scratch,
  startApiServer,
  startUsher,
  until,
} from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { registration } from './test-support/cluster.ts';

const namespace = 'shop';
const folder = scratch();
const directory = createServer(({ url }, response) => response.end(JSON.stringify({ known: url === '/listed' })));
let api, usher;

const on = (resource, name, expression, spec) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'NamespacedValidatingPolicy',
  metadata: { name, namespace },
  spec: {
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
    },
    validations: [{ expression }],
    ...spec,
  },
});

const podSpec = (image) => ({ containers: [{ name: 'app', image, imagePullPolicy: 'IfNotPresent' }] });

function createDeployment(name, image, query = '?dryRun=All') {
  const labels = { app: name };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec(image) } };
  return api.call(`/apis/apps/v1/namespaces/${namespace}/deployments${query}`, { body: { metadata: { name }, spec } });
}

beforeAll(async () => {
  api = await startApiServer();
  await api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, await registration('crds'));
  await once(directory.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${directory.address().port}`;
  const asking = on('limitranges', 'listed', `http.Get('${origin}/' + object.metadata.name).known == true`);
  const auditAnnotations = [{ key: 'seen', valueExpression: 'string(object.metadata.name)' }];
  replaceFile(
    join(folder, 'more.yaml'),
    documents(
      { ...asking, kind: 'ValidatingPolicy' },
      on('pods', 'stored-only', 'false', { evaluation: { admission: { enabled: false } }, auditAnnotations }),
      on('pods', 'requests-only', 'true', { evaluation: { background: { enabled: false } } }),
    ),
  );
  const policies = ['--policies', join(ROOT, 'examples/kyverno'), '--policies', folder];
  const flags = [
    '--kubeconfig',
    api.kubeconfig,
    '--allow-http',
    origin,
    '--audit',
    '--audit-interval',
    '1s',
    '--rollout',
    'shadow',
    '--shadow-budget',
    '100',
  ];
  const tls = await makeCertificates();
  usher = await startUsher(['serve', ...policies, ...flags], { tls });
  // Usher's own registration, which must cover the controllers.
  await api.apply(await registration(...policies, '--url', usher.url, '--ca-file', tls.files.ca));
  await until(async () => (await createDeployment('probe', 'nginx')).status !== 201);
  await until(async () =>
    (await createDeployment('probe', 'registry.example.com/a')).text.includes('"imagePullPolicy":"Always"'),
  );
});

afterAll(() => void directory.close());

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

test('the decision log names the policy and the exception', async () => {
  const hooksOf = async (name) =>
    (await usher.call(`/decisions?namespace=${namespace}&name=${name}`)).body.decisions[0]?.hooks;
  expect(await until(() => hooksOf('legacy-web'))).toContainEqual(
    expect.objectContaining({ name: 'known-registries', evaluation: 'excepted', exception: 'legacy' }),
  );
});

test('http reaches a server that the flag allows', async () => {
  const create = (name) =>
    api.call(`/api/v1/namespaces/${namespace}/limitranges?dryRun=All`, { body: { metadata: { name } } });
  expect((await create('listed')).status).toBe(201);
  expect((await create('other')).body.message).toContain('Policy listed failed');
});

test('the audit heeds evaluation, and reports category, severity and audit annotations', async () => {
  const report = await until(async () => {
    const { body } = await api.call(`/apis/wgpolicyk8s.io/v1alpha2/namespaces/${namespace}/policyreports`);
    return body.items?.find(({ scope }) => scope.name === 'good');
  });
  expect(report.results.sort((a, b) => a.policy.localeCompare(b.policy))).toMatchObject([
    { policy: 'known-registries', category: 'Supply chain', severity: 'high' },
    { policy: 'shop/stored-only', result: 'fail', properties: { seen: 'good' } },
  ]);
});

test('an edit is judged in shadow, and denies nothing', async () => {
  replaceFile(join(folder, 'new.yaml'), documents(on('pods', 'closed', 'false')));
  await until(async () => {
    expect((await createDeployment('legacy-api', 'nginx')).status).toBe(201);
    return (await usher.call('/fleet')).body.candidate?.newlyDenied > 0;
  });
});
