import {
  documents,
  fixture,
  fixturePod,
  POD_RULE,
  podPolicy,
  runUsher,
  scratch,
  startApiServer,
  until,
} from '@usher/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';

const twelveRules = scratch({ 'rules.yaml': fixture('pod-security.yaml') });
const PODS = 130;
let server;

async function audit(manifests: string, ...flags: string[]) {
  const finished = await runUsher([
    'check',
    '--manifests',
    manifests,
    '--kubeconfig',
    server.kubeconfig,
    '-o',
    'json',
    ...flags,
  ]);
  return { ...finished, report: finished.stdout && JSON.parse(finished.stdout) };
}

const denied = ({ results }) =>
  results.filter(({ allowed }) => !allowed).map(({ object }) => `${object.kind} ${object.name}`);

beforeAll(async () => {
  server = await startApiServer({ args: ['--authorization-mode=RBAC'] });
  const { metadata, spec } = fixturePod('denied', 'bad');
  await server.apply(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'clean', labels: { tier: 'gold' } } },
    fixturePod('denied', 'bad'),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'idle', namespace: 'default' },
      spec: { replicas: 0, selector: { matchLabels: metadata['labels'] }, template: { metadata, spec } },
    },
    {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'mice.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Mouse', plural: 'mice' },
        versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
      },
    },
  );
  for (let i = 0; i < PODS; i++)
    await server.call('/api/v1/namespaces/clean/pods', { body: fixturePod('allowed', `good-${i}`, 'clean') });
  const body = { apiVersion: 'example.com/v1', kind: 'Mouse', metadata: { name: 'mouse' } };
  await until(async () => (await server.call('/apis/example.com/v1/namespaces/clean/mice', { body })).status === 201);
  await until(async () => (await server.call('/apis/example.com/v1')).status === 200);
});

afterAll(() => server?.stop());

it('finds stored Pods and workloads, page by page', async () => {
  const { code, stderr, report } = await audit(twelveRules);
  expect([code, denied(report)]).toEqual([1, ['Pod bad', 'Deployment idle']]);
  expect(stderr).toContain(`pods: 100 checked\npods: ${PODS + 1} checked\n`);
});

it('keeps to a namespace, which must exist', async () => {
  expect(await audit(twelveRules, '-n', 'clean')).toMatchObject({ code: 0, report: { summary: { allowed: PODS } } });
  expect(await audit(twelveRules, '-n', 'claen')).toMatchObject({ code: 2, stderr: expect.stringContaining('claen') });
});

it('follows wildcards to custom resources, and reads namespaces from the cluster', async () => {
  const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
  const expression = "object.kind != 'Mouse' || namespaceObject.metadata.labels.tier != 'gold'";
  const { report } = await audit(
    scratch({ 'p.yaml': podPolicy('all', expression, 'no', { matchConstraints: { resourceRules } }) }),
  );
  expect([denied(report), report.problems, report.notes]).toEqual([['Mouse mouse'], [], []]);
  expect(report.results.find(({ allowed }) => !allowed).violations).toMatchObject([{ cause: 'verdict' }]);
});

it('does not pass what it may not list', async () => {
  expect(await audit(twelveRules, '--kubeconfig', server.kubeconfigFor('bob'))).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/pods could not be listed: .*forbidden/),
  });
});

it('lays the objects of its files over those of the cluster', async () => {
  const names = "resource.List('v1', 'pods', 'default').items.map(pod, pod.metadata.name).sort().join(' ')";
  const policy = documents({
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ValidatingPolicy',
    metadata: { name: 'neighbours' },
    spec: {
      matchConstraints: { resourceRules: [POD_RULE] },
      validationActions: ['Deny'],
      validations: [{ expression: 'false', messageExpression: names }],
    },
  });
  const { stdout, stderr } = await runUsher(
    ['check', '--policies', scratch({ 'a.yaml': policy }), '--kubeconfig', server.kubeconfig, '-o', 'json', '-'],
    { input: documents(fixturePod('allowed', 'first'), fixturePod('allowed', 'second')) },
  );
  expect([stderr, JSON.parse(stdout).results[0].violations[0].message]).toEqual(['', 'bad first second']);
});
