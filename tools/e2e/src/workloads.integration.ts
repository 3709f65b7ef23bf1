// Workloads, exceptions and existing violations, with a real kube-apiserver and its real controllers.
import { beforeAll, expect, test } from 'vitest';
import {
  documents,
  makeCertificates,
  podPolicy,
  program,
  runUsher,
  scratch,
  start,
  startApiServer,
  startUsher,
  until,
  whileRunning,
} from '@usher/testing';

const PRIVILEGED = 'c.?securityContext.?privileged.orValue(false)';
const POLICY = podPolicy('unprivileged', `object.spec.containers.all(c, !${PRIVILEGED})`, 'nothing may be privileged');
const EXCEPTION = documents({
  apiVersion: 'usher/v1',
  kind: 'Exception',
  metadata: { name: 'agent' },
  spec: {
    policies: ['unprivileged.static.k8s.io'],
    match: { kinds: ['Deployment'], names: ['agent'] },
    expires: '2999-01-01T00:00:00Z',
    reason: 'reads the host',
  },
});

const bad = (name) => ({ name, image: 'app:1', securityContext: { privileged: true } });
const pod = (metadata) => ({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [bad('app')] } });
const workload = (kind, name, containers = [bad('app')], labels = { app: name }) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name },
  spec: { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
});

let cluster;
let controllers;
const PODS = '/api/v1/namespaces/default/pods';
const apply = (object) => cluster.kubectl(['apply', '--validate=false', '-f', '-'], JSON.stringify(object));

beforeAll(async () => {
  const tls = await makeCertificates();
  const policies = scratch({ 'policy.yaml': POLICY, 'exception.yaml': EXCEPTION });
  const flags = ['--policies', policies, '--workloads', '--existing-violations', 'allow'];
  const [server, usher] = await Promise.all([startApiServer(), startUsher(['serve', ...flags], { tls })]);
  cluster = server;
  controllers = start(program('kube-controller-manager'), [
    `--kubeconfig=${cluster.kubeconfig}`,
    '--controllers=deployment,replicaset',
    '--use-service-account-credentials',
    '--leader-elect=false',
    '--secure-port=0',
  ]);
  await cluster.apply(workload('Deployment', 'old'), pod({ name: 'old', finalizers: ['example.com/hold'] }));
  const registration = await runUsher(['registration', ...flags, '--url', usher.url, '--ca-file', tls.files.ca]);
  await cluster.apply(registration.stdout);
  await until(async () => (await cluster.call(`${PODS}?dryRun=All`, { body: pod({ name: 'probe' }) })).status === 422);
});

test('a bad Deployment is denied, and one that was there before can be scaled', async () => {
  const denied = await apply(workload('Deployment', 'new'));
  expect(denied.code).toBe(1);
  expect(denied.stderr).toMatch(/the Pods of this Deployment would be refused: .*nothing may be privileged/);
  expect(await cluster.kubectl(['scale', 'deployment', 'old', '--replicas=0'])).toMatchObject({ code: 0 });
  const scaled = workload('Deployment', 'old');
  scaled.spec.replicas = 2;
  expect(await apply(scaled)).toMatchObject({ code: 0, stderr: '' });
});

test('a bad object can lose its finalizer, but cannot gain a second bad container', async () => {
  const patched = await cluster.kubectl([
    'patch',
    'pod',
    'old',
    '--type=merge',
    '-p',
    '{"metadata":{"finalizers":null}}',
  ]);
  expect(patched).toMatchObject({ code: 0, stderr: expect.stringContaining('the object failed it before') });
  expect(await apply(workload('Deployment', 'old', [bad('app'), bad('more')]))).toMatchObject({ code: 1 });
});

test("an exception reaches the Deployment's Pods, and nothing that only claims it", async () => {
  expect(await apply(workload('Deployment', 'agent'))).toMatchObject({ code: 0 });
  const { metadata } = await whileRunning(
    controllers,
    async () => (await cluster.call(`${PODS}?labelSelector=app%3Dagent`)).body.items[0],
    120_000,
  );
  const { labels, ownerReferences } = metadata;
  expect((await cluster.call(PODS, { body: pod({ name: 'agent-copy', labels, ownerReferences }) })).status).toBe(422);
  const borrower = await apply(workload('ReplicaSet', 'agent-abc', undefined, { 'pod-template-hash': 'abc' }));
  expect(borrower.stderr).toContain('the Pods of this ReplicaSet would be refused');
});
