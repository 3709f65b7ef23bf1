import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as testing from '@usher/testing';
import { documents, fixturePod, freePort, ROOT, scratch, sumOfSamples, until, type ApiServer } from '@usher/testing';
import { beforeAll, expect, test } from 'vitest';
import { CHART, helm, render } from './test-support/chart.ts';
import { named, parseObjects, secretText, startLocalPod, type Rendered } from './test-support/local-pod.ts';

const NAMESPACE = 'usher-system';
const MANIFESTS = { files: { 'pod-security.yaml': testing.fixture('pod-security.yaml') } };
let api: ApiServer;

beforeAll(async () => {
  api = await testing.startApiServer({ args: ['--authorization-mode=RBAC'] });
  const labels = {
    'pod-security.kubernetes.io/enforce': 'restricted',
    'pod-security.kubernetes.io/warn': 'restricted',
  };
  await api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels } });
});

const tryCreating = (...objects: Rendered[]) =>
  api.kubectl(
    ['create', '--dry-run=server', '--validate=strict', '--warnings-as-errors', '-f', '-'],
    documents(...objects),
  );

const workloadsOf = (objects: Rendered[]) => objects.filter(({ spec }) => spec?.template);

const podOf = ({ metadata: { name }, spec: { template } }: Rendered, namespace = NAMESPACE) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { ...template.metadata, name, namespace },
  spec: template.spec,
});

/** What a service account's token would give the Pod, so that it has the chart's RBAC and no more. */
async function kubeconfigOf(account: string) {
  const { stdout: token } = await api.kubectl(['create', 'token', account, '--namespace', NAMESPACE]);
  const config = JSON.parse(readFileSync(api.kubeconfig, 'utf8'));
  const users = [{ name: 'admin', user: { token: token.trim() } }];
  return join(scratch({ kubeconfig: JSON.stringify({ ...config, users }) }), 'kubeconfig');
}

test.each([
  ['single', {}],
  ['fleet', {}],
  [
    'fleet',
    {
      apiPolicies: { enabled: true },
      defaults: {
        autoscaling: { maxReplicas: 5 },
        nodeSelector: { pool: 'system' },
        extraEnv: [{ name: 'A', value: 'b' }],
      },
      networkPolicy: {
        reviewsFrom: [{ ipBlock: { cidr: '192.0.2.0/24' } }],
        extraEgress: [{ ports: [{ port: 4318 }] }],
      },
      rbac: { extraRules: { sandbox: [{ apiGroups: [''], resources: ['services'], verbs: ['get', 'list'] }] } },
      monitoring: { dashboard: true },
    },
  ],
])('kube-apiserver accepts the %s shape, and its Pods as restricted (%#)', async (shape, values) => {
  const objects = await render({ shape, manifests: MANIFESTS, ...values });
  const pods = workloadsOf(objects).map((workload) => podOf(workload));
  expect(pods).toHaveLength(shape === 'single' ? 1 : 6);
  expect(await tryCreating(...objects, ...pods)).toMatchObject({ code: 0, stderr: '' });

  const lax = { ...pods[0], spec: { ...pods[0]!.spec, securityContext: {} } };
  expect((await tryCreating(lax)).stderr).toContain('violates PodSecurity');
});

test("kube-apiserver accepts NATS's volume claim and the static Pod", async () => {
  const persistence = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const nats = named(await render({ shape: 'fleet', nats: { bundled: { persistence } } }), 'StatefulSet', 'usher-nats');
  const [pod] = parseObjects(readFileSync(join(ROOT, 'deploy/static-pod.yaml'), 'utf8'));
  expect(await tryCreating(nats, pod)).toMatchObject({ code: 0, stderr: '' });
});

test('the chart will not exempt the namespace default', async () => {
  const { code, stderr } = await helm(['install', 'usher', CHART, '--namespace', 'default'], {}, api.kubeconfig);
  expect([code, stderr]).toEqual([1, expect.stringContaining('give it one of its own')]);
});

test.each([
  ['single', 'usher', 'usher'],
  ['fleet', 'usher-evaluator', 'usher-watcher'],
])('the %s shape, run from what Helm installed, guards the cluster', async (shape, evaluator, watcher) => {
  const port = await freePort();
  const values = {
    shape,
    manifests: MANIFESTS,
    // The fleet gets every write, and so the exemption by match conditions.
    apiPolicies: { enabled: shape === 'fleet' },
    registration: { url: `https://127.0.0.1:${port}` },
    defaults: { listenHost: '127.0.0.1' },
    serve: { port },
    evaluator: { port },
    watcher: { port: await freePort() },
    dispatcher: { port: await freePort() },
    sandbox: { port: await freePort() },
    aggregator: { port: await freePort() },
    nats: { bundled: { port: await freePort(), monitorPort: await freePort() } },
  };
  async function upgrade(more: object = {}) {
    const args = ['upgrade', '--install', 'usher', CHART, '--namespace', NAMESPACE];
    const { code, stderr } = await helm(args, { ...values, ...more }, api.kubeconfig);
    expect(code, stderr).toBe(0);
    const kinds = 'secrets,configmaps,deployments,statefulsets';
    const { stdout } = await api.kubectl([
      'get',
      kinds,
      '-n',
      NAMESPACE,
      '-l',
      'app.kubernetes.io/name=usher',
      '-o',
      'json',
    ]);
    return JSON.parse(stdout).items as Rendered[];
  }
  const create = (pod: Rendered) =>
    api.call(`/api/v1/namespaces/${pod.metadata.namespace}/pods?dryRun=All`, { body: pod });
  const objects = await upgrade();

  // While Usher is down, its own Pods can be created, and a tenant's copy of one cannot.
  const copy = podOf(named(objects, 'Deployment', evaluator), 'default');
  await until(async () => (await create(copy)).body.message?.includes('failed calling webhook'));
  for (const workload of workloadsOf(objects)) expect((await create(podOf(workload))).status).toBe(201);

  const pods: Record<string, ReturnType<typeof startLocalPod>> = {};
  for (const { metadata, spec } of workloadsOf(objects)) {
    const { automountServiceAccountToken, serviceAccountName } = spec.template.spec;
    const replace = {
      [`usher-nats.${NAMESPACE}.svc`]: '127.0.0.1',
      ...(automountServiceAccountToken && { '--in-cluster': `--kubeconfig=${await kubeconfigOf(serviceAccountName)}` }),
    };
    const ca = secretText(objects, 'usher-tls', 'ca.crt');
    pods[metadata.name] = startLocalPod(metadata.name, spec.template.spec, { objects, replace, ca });
  }
  await Promise.all(Object.values(pods).map((pod) => pod.ready()));

  async function expectVerdicts() {
    await until(async () => (await create(fixturePod('allowed', 'good'))).status === 201);
    const { body } = await create(fixturePod('denied', 'bad'));
    expect(body.message).toMatch(/admission webhook "validate.usher.internal" denied the request: .*static\.k8s\.io/);
  }
  await expectVerdicts();
  const gaps = async () =>
    sumOfSamples((await pods[watcher]!.call('/metrics')).text, 'usher_registration_uncovered_rules');
  await until(async () => (await gaps()) === 0);
  const fleet = pods['usher-aggregator'] ?? pods['usher']!;
  await until(
    async () =>
      (await fleet.call('/fleet')).body.members.filter(({ state }: Rendered) => state === 'current').length === 5,
  );
  for (const { output } of Object.values(pods)) {
    expect(output.stderr).not.toMatch(/forbidden|not signed|permissions violation/i);
  }

  // An upgrade keeps every secret, so the running processes go on. This one also opens a gap, which the watcher sees.
  const secretsOf = (all: Rendered[]) => all.filter(({ kind }) => kind === 'Secret').map(({ data }) => data);
  const rules = [{ ...testing.POD_RULE, operations: ['CREATE'] }];
  const upgraded = await upgrade({ registration: { ...values.registration, validating: { rules } } });
  expect(secretsOf(objects)).toHaveLength(shape === 'single' ? 1 : 4);
  expect(secretsOf(upgraded)).toEqual(secretsOf(objects));
  await until(gaps);
  await expectVerdicts();

  await Promise.all(Object.values(pods).map((pod) => pod.stop()));
  const uninstall = ['uninstall', 'usher', '--namespace', NAMESPACE, '--kubeconfig', api.kubeconfig];
  expect(await testing.run(testing.program('helm'), uninstall, { env: { HOME: scratch() } })).toMatchObject({
    code: 0,
  });
  await until(async () => (await create(fixturePod('denied', 'bad'))).status === 201);
});
