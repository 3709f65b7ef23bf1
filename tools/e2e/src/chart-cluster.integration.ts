import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as testing from '@usher/testing';
import { documents, fixturePod, freePort, ROOT, scratch, sumOfSamples, until, type ApiServer } from '@usher/testing';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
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

async function localValues() {
  const port = await freePort();
  const roles = ['watcher', 'dispatcher', 'sandbox', 'aggregator', 'auditor'];
  return {
    ...Object.fromEntries(await Promise.all(roles.map(async (role) => [role, { port: await freePort() }]))),
    registration: { url: `https://127.0.0.1:${port}` },
    defaults: { listenHost: '127.0.0.1' },
    serve: { port },
    evaluator: { port },
    nats: { bundled: { port: await freePort(), monitorPort: await freePort() } },
  };
}

async function install(values: object) {
  const args = ['upgrade', '--install', 'usher', CHART, '--namespace', NAMESPACE];
  const { code, stderr } = await helm(args, values, api.kubeconfig);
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

async function uninstall() {
  const args = ['uninstall', 'usher', '--namespace', NAMESPACE, '--kubeconfig', api.kubeconfig];
  expect(await testing.run(testing.program('helm'), args, { env: { HOME: scratch() } })).toMatchObject({
    code: 0,
  });
}

async function startPods(objects: Rendered[]) {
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
  return pods;
}

test.each([
  ['single', {}],
  [
    'single',
    { policies: { git: { repo: 'https://git.example.com/a.git', existingSecret: 'git' } }, audit: { enabled: true } },
  ],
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
  const rendered = await render({ shape, manifests: MANIFESTS, ...values });
  // A Pod is refused unless its class exists.
  const priorityClass = named(rendered, 'PriorityClass', 'usher');
  await api.apply(priorityClass);
  onTestFinished(
    async () => void (await api.call('/apis/scheduling.k8s.io/v1/priorityclasses/usher', { method: 'DELETE' })),
  );
  const objects = rendered.filter((each) => each !== priorityClass);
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
  // The fleet gets every write, and so the exemption by match conditions.
  const values = { ...(await localValues()), shape, manifests: MANIFESTS, apiPolicies: { enabled: shape === 'fleet' } };
  const upgrade = (more: object = {}) => install({ ...values, ...more });
  const create = (pod: Rendered) =>
    api.call(`/api/v1/namespaces/${pod.metadata.namespace}/pods?dryRun=All`, { body: pod });
  const objects = await upgrade();

  // While Usher is down, its own Pods can be created, and a tenant's copy of one cannot.
  const copy = podOf(named(objects, 'Deployment', evaluator), 'default');
  await until(async () => (await create(copy)).body.message?.includes('failed calling webhook'));
  for (const workload of workloadsOf(objects)) expect((await create(podOf(workload))).status).toBe(201);

  const pods = await startPods(objects);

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
  await uninstall();
  await until(async () => (await create(fixturePod('denied', 'bad'))).status === 201);
});

test('a fleet keeps its own registration and audits a repository, behind a token', async () => {
  const { body: stored } = await api.call('/api/v1/namespaces/default/pods', { body: fixturePod('denied', 'stored') });
  const local = await localValues();
  const values = {
    ...local,
    shape: 'fleet',
    policies: MANIFESTS,
    registration: { ...local.registration, managed: true },
    audit: { enabled: true },
    operatorToken: { enabled: true },
  };
  const objects = await install(values);
  const pods = await startPods(objects);
  const verdict = async () =>
    (await api.call('/api/v1/namespaces/default/pods?dryRun=All', { body: fixturePod('denied', 'bad') })).body.message;
  expect(await verdict()).toContain('denied the request');

  const report = `/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports/usher-${stored.metadata.uid}`;
  await until(async () => (await api.call(report)).body.summary?.fail > 0);
  const { call } = pods['usher-aggregator']!;
  const headers = { authorization: `Bearer ${secretText(objects, 'usher-operator', 'token')}` };
  expect((await call('/audit')).status).toBe(401);
  await until(async () => (await call('/audit', { headers })).body.failing === 1);
  await until(async () => (await call('/fleet', { headers })).body.healthy);
  for (const { output } of Object.values(pods)) expect(output.stderr).not.toMatch(/forbidden|permissions violation/i);

  // With the watcher gone, only the upgrade could have changed the webhooks.
  await pods['usher-watcher']!.stop();
  await install({ ...values, commonLabels: { upgraded: 'yes' } });
  expect(await verdict()).toContain('denied the request');

  await Promise.all(Object.values(pods).map((pod) => pod.stop()));
  await uninstall();
  await until(async () => (await verdict()) === undefined);
  expect((await api.call(report)).status).toBe(200);
});
