import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  freePort,
  makeCertificates,
  startApiServer,
  startUsher,
  until,
  type ApiServer,
  type Usher,
} from '@usher/testing';

let cluster: ApiServer;
let usher: Usher;

const PODS = '/api/v1/namespaces/shop/pods';
const app = { name: 'app', image: 'registry.example.com/web:1', resources: { limits: { memory: '1Gi' } } };
const pod = (name: string, container: object = app, labels = {}) => ({
  metadata: { name, labels },
  spec: { containers: [container] },
});
const said = async (...call: Parameters<ApiServer['call']>): Promise<string> => (await cluster.call(...call)).text;
const kubectl = async (words: string): Promise<string> => {
  const { stdout, stderr } = await cluster.kubectl(words.split(' '));
  return stdout + stderr;
};

beforeAll(async () => {
  cluster = await startApiServer({ users: { oncall: ['break-glass'] } });
  const labels = { environment: 'production', 'usher/protected': 'true' };
  await cluster.call('/api/v1/namespaces', { body: { metadata: { name: 'shop', labels } } });
  const [tls, port] = [await makeCertificates(), await freePort()];
  const registration = ['--registration-url', `https://127.0.0.1:${port}`, '--registration-ca-file', tls.files.ca];
  const sources = ['--policies', 'examples/recipes', '--kubeconfig', cluster.kubeconfig];
  usher = await startUsher(['serve', ...sources, '--manage-registration', ...registration], { tls, port });
  const body = pod('probe', { ...app, image: 'nginx:1.27' });
  await until(async () => (await said(`${PODS}?dryRun=All`, { body })).includes('nginx:1.27 must come from'));
});

afterAll(() => Promise.all([usher.stop(), cluster.stop()]));

test('a Pod gets its default and its sidecar, and passes the other recipes with them', async () => {
  const { body } = await cluster.call(PODS, { body: pod('logs', app, { 'example.com/ship-logs': 'true' }) });
  expect(body).toMatchObject({
    spec: {
      containers: [{ resources: { requests: { cpu: '100m' } } }],
      initContainers: [{ name: 'log-shipper', restartPolicy: 'Always' }],
    },
  });
});

test('a Deployment needs its labels, and a resize keeps to the limit', async () => {
  const deployment = {
    metadata: { name: 'web' },
    spec: { selector: { matchLabels: { app: 'web' } }, template: pod('', app, { app: 'web' }) },
  };
  expect(await said('/apis/apps/v1/namespaces/shop/deployments', { body: deployment })).toContain('add the labels');
  await cluster.call(PODS, { body: pod('small') });
  const patch = JSON.stringify({ spec: { containers: [{ name: 'app', resources: { limits: { memory: '9Gi' } } }] } });
  expect(await kubectl(`-n shop patch pod small --subresource resize -p ${patch}`)).toContain('lower the memory limit');
});

test('exec, attach and debug are refused in production, but not to break-glass', async () => {
  await cluster.call(PODS, { body: pod('web') });
  for (const words of ['exec web -- sh', 'attach web', `debug web --profile general --image ${app.image}`]) {
    expect(await kubectl(`-n shop ${words}`)).toContain('only the group break-glass may enter web');
  }
  // It gets as far as looking for the Pod's node.
  expect(await kubectl('--context oncall -n shop exec web -- sh')).toContain('does not have a host assigned');
});

test("a host is its first namespace's", async () => {
  const body = { metadata: { name: 'web' }, spec: { rules: [{ host: 'shop.example.com' }] } };
  const ingresses = (namespace: string): string => `/apis/networking.k8s.io/v1/namespaces/${namespace}/ingresses`;
  expect((await cluster.call(ingresses('shop'), { body })).status).toBe(201);
  await expect.poll(() => said(`${ingresses('default')}?dryRun=All`, { body })).toContain('another namespace has');
});

test('a protected Namespace keeps its label, and only break-glass deletes it', async () => {
  const unlabel = 'patch namespace shop -p {"metadata":{"labels":{"usher/protected":null}}}';
  for (const words of ['delete namespace shop --wait=false', unlabel, `${unlabel} --subresource status`]) {
    expect(await kubectl(words)).toContain('only the group break-glass may delete this');
  }
  expect(await kubectl('--context oncall delete namespace shop --dry-run=server')).toContain('deleted');
});
