import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  fixturePod,
  freePort,
  makeCertificates,
  replaceFile,
  ROOT,
  runUsher,
  scratch,
  startApiServer,
  startUsher,
  until,
} from '@usher/testing';
import { expect, test } from 'vitest';
import { authorizationPolicy, grant } from './test-support/authorization.ts';
import { ADMISSION_API, boundPolicy, namespace, registration, rule } from './test-support/cluster.ts';

const EVERYTHING = { apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] };
const REPLICA_SETS = 'system:serviceaccount:kube-system:replicaset-controller';
const FAILED_CALL = { status: 500, body: { message: expect.stringContaining('failed calling webhook') } };

const refusing = (name: string, resourceRule: object, expression = 'false') =>
  documents(...boundPolicy(`${name}.static.k8s.io`, resourceRule, { validations: [{ expression, message: name }] }));

const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'annotate.static.k8s.io' } };
const expression = "[JSONPatch{op: 'add', path: '/metadata/annotations', value: {'seen': 'yes'}}]";
const annotating = documents(
  {
    ...head,
    kind: 'MutatingAdmissionPolicy',
    spec: {
      matchConstraints: { resourceRules: [{ ...EVERYTHING, operations: ['CREATE'], resources: ['*'] }] },
      reinvocationPolicy: 'IfNeeded',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    },
  },
  { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: head.metadata.name } },
);

const manifests = scratch({
  'policies.yaml': refusing('no-pods', rule('', ['pods'])),
  'protect.yaml': readFileSync(join(ROOT, 'examples/protect/admission-objects.yaml')),
  'access.yaml': documents(
    authorizationPolicy('no-creates', 'Deny', "request.user == 'bob' && request.resourceAttributes.verb == 'create'"),
    // This errs for nearly everyone, which in kube-apiserver would deny.
    authorizationPolicy('by-ticket', 'Allow', "request.extra['ticket'][0] == 'open'"),
  ),
});
const [tls, port] = await Promise.all([makeCertificates(), freePort()]);
const flags = [
  '--manifests',
  manifests,
  '--user',
  'usher',
  '--url',
  `https://127.0.0.1:${port}`,
  '--ca-file',
  tls.files.ca,
];
const api = await startApiServer({
  args: ['--authorization-mode=RBAC'],
  users: {
    usher: [],
    root: ['admins'],
    [REPLICA_SETS]: ['admins', 'system:serviceaccounts:kube-system'],
    'system:node:one': ['admins', 'system:nodes'],
    'system:kube-scheduler': ['admins'],
  },
});
await api.apply(
  await registration('rbac', ...flags),
  ...['admins', 'developers'].map((name) => grant('cluster-admin', { kind: 'Group', name })),
  grant('cluster-admin', { kind: 'User', name: 'bob' }),
  ...['usher-system', 'tenant'].map(namespace),
);
const serve = () =>
  startUsher(['serve', '--manifests', manifests, '--kubeconfig', api.kubeconfigFor('usher'), '--shutdown-grace', '0'], {
    tls,
    port,
  });
let usher = await serve();

const create = (path: string, body: object, user: string) => api.call(`${path}?dryRun=All`, { body, user });
function createPod(where: string, user: string) {
  const pod = fixturePod('allowed', 'usher', where);
  const labels = { 'app.kubernetes.io/name': 'usher', 'kubernetes.io/metadata.name': 'usher-system' };
  return create(`/api/v1/namespaces/${where}/pods`, { ...pod, metadata: { name: 'usher', labels } }, user);
}
const check = () => runUsher(['registration', '--manifests', manifests, '--check', '--kubeconfig', api.kubeconfig]);
const untilUncovered = (count: number) =>
  until(async () => (await usher.metric('usher_registration_uncovered_rules')) === count);
const setPolicies = (...texts: string[]) => replaceFile(join(manifests, 'policies.yaml'), texts.join(''));

test('a rule is reported until the registration covers it', async () => {
  await untilUncovered(1);
  expect(await check()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('no registered webhook calls /validate'),
  });

  await api.apply(await registration(...flags));
  await untilUncovered(0);
  expect(await check()).toMatchObject({ code: 0, stdout: 'The registration "usher" covers 1 of 1 rules.\n' });
  await until(async () => (await createPod('tenant', 'jane')).text.includes('no-pods'));
  expect((await createPod('usher-system', REPLICA_SETS)).status).toBe(201);

  setPolicies(refusing('no-pods', rule('', ['pods'])), refusing('no-jobs', rule('batch', ['jobs'])));
  await untilUncovered(1);
  const gap = 'ValidatingAdmissionPolicy "no-jobs.static.k8s.io", rule 0: CREATE batch/v1 jobs is not sent';
  expect(usher.logs()).toContainEqual(expect.objectContaining({ gaps: [expect.stringContaining(gap)] }));
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining(gap) });
});

test('kube-apiserver converts to the version that a policy names', async () => {
  const expression = 'object.spec.targetCPUUtilizationPercentage < 50';
  setPolicies(refusing('too-busy', rule('autoscaling', ['horizontalpodautoscalers']), expression));
  await api.apply(await registration(...flags));
  const scaler = (averageUtilization: number) => {
    const metrics = [
      { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } } },
    ];
    const spec = { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' }, metrics };
    return create(
      '/apis/autoscaling/v2/namespaces/tenant/horizontalpodautoscalers',
      { metadata: { name: 'a' }, spec },
      'jane',
    );
  };
  await until(async () => (await scaler(90)).text.includes('denied request: too-busy'));
  expect((await scaler(10)).status).toBe(201);
});

test('the server accepts a registration by Service', async () => {
  const printed = await registration('--manifests', manifests, '--service', 'usher:8443', '--exempt-user', 'a"b\\c');
  expect(await api.kubectl(['apply', '--dry-run=server', '-f', '-'], printed)).toMatchObject({ code: 0 });
});

test("a Namespace cannot borrow an exempt one's name label", async () => {
  setPolicies(annotating, refusing('no-forbidden', EVERYTHING, "request.?name.orValue('') != 'forbidden'"));
  await api.apply(await registration(...flags));
  const metadata = { generateName: 'team-', labels: { 'kubernetes.io/metadata.name': 'kube-system' } };
  await until(async () => (await create('/api/v1/namespaces', { metadata }, 'jane')).body.metadata.annotations?.seen);
  await untilUncovered(0);
});

test('with hooks on everything and Usher stopped, the cluster restarts and can bring Usher back', async () => {
  const folder = scratch();
  await registration('authorization', ...flags, '--output-dir', folder);
  // kube-apiserver is not ready until it has made this again.
  const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/view';
  expect((await api.call(role, { method: 'DELETE' })).status).toBe(200);
  await usher.stop();
  const { webhooks } = (await api.call(`${ADMISSION_API}/v1/validatingwebhookconfigurations/usher`)).body;
  expect(webhooks).toMatchObject([{ failurePolicy: 'Fail', rules: [EVERYTHING] }]);

  await api.restart([`--authorization-config=${folder}/authorization-configuration.yaml`]);
  expect((await api.call(role)).status).toBe(200);

  expect((await createPod('usher-system', REPLICA_SETS)).status).toBe(201);
  expect((await createPod('kube-system', REPLICA_SETS)).status).toBe(201);
  for (const user of ['jane', REPLICA_SETS, 'admin'])
    expect(await createPod('tenant', user)).toMatchObject(FAILED_CALL);

  const [node, lease] = [{ metadata: { name: 'one' } }, { metadata: { name: 'one' }, spec: {} }];
  const leases = (where: string) => `/apis/coordination.k8s.io/v1/namespaces/${where}/leases`;
  expect((await create('/api/v1/nodes', node, 'system:node:one')).status).toBe(201);
  expect(await create('/api/v1/nodes', node, 'jane')).toMatchObject(FAILED_CALL);
  expect((await create(leases('kube-node-lease'), lease, 'system:node:one')).status).toBe(201);
  expect((await create(leases('kube-system'), lease, 'system:kube-scheduler')).status).toBe(201);
  const review = await api.call('/apis/authentication.k8s.io/v1/tokenreviews', { body: { spec: { token: 'jane' } } });
  expect(review.body.status.authenticated).toBe(true);
});

const guarded = `${ADMISSION_API}/v1/validatingadmissionpolicies/guarded`;
const remove = (user: string) => api.call(guarded, { method: 'DELETE', user });

test('while Usher is down, its authorizer refuses only what its rules might', async () => {
  const [policy] = boundPolicy('guarded', rule('', ['pods']), { validations: [{ expression: 'true' }] });
  await api.apply({ ...policy, metadata: { name: 'guarded', labels: { 'usher/protected': 'true' } } });
  for (const user of ['root', REPLICA_SETS]) expect((await remove(user)).status).toBe(500);
  expect((await api.call(guarded, { user: 'root' })).status).toBe(200);
});

test('with the printed authorizer and role, Usher decides', async () => {
  usher = await serve();
  for (const user of ['root', REPLICA_SETS]) {
    await until(async () => (await remove(user)).body.message.includes('This object is protected.'));
  }
  expect((await createPod('tenant', 'bob')).body.message).toContain('Because of no-creates.');
  expect((await createPod('usher-system', 'bob')).body.message).toContain('Because of no-creates.');
  expect((await createPod('tenant', 'jane')).status).toBe(201);

  const patch = { method: 'PATCH', headers: { 'content-type': 'application/merge-patch+json' } } as const;
  await api.call(guarded, { ...patch, body: { metadata: { labels: null } } });
  expect((await remove('root')).status).toBe(200);
});
