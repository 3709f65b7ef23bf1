import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  freePort,
  makeCertificates,
  ROOT,
  scratch,
  startApiServer,
  startUsher,
  until,
  type CallOptions,
} from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { authorizationFile, grant, RBAC, UNCACHED, webhookAuthorizer } from './test-support/authorization.ts';

const EXAMPLE = join(ROOT, 'examples/protect');
const PROTECTED = { 'usher/protected': 'true' };
const GROUP = 'admissionregistration.k8s.io';

const resourceRules = [
  { apiGroups: ['example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['things'] },
];
const mutations = [{ patchType: 'JSONPatch', jsonPatch: { expression: "[JSONPatch{op: 'remove', path: '/spec'}]" } }];
const KINDS = {
  ValidatingAdmissionPolicy: [
    'v1',
    { spec: { matchConstraints: { resourceRules }, validations: [{ expression: 'true' }] } },
  ],
  ValidatingAdmissionPolicyBinding: ['v1', { spec: { policyName: 'none', validationActions: ['Deny'] } }],
  MutatingAdmissionPolicy: [
    'v1beta1',
    { spec: { matchConstraints: { resourceRules }, reinvocationPolicy: 'Never', mutations } },
  ],
  MutatingAdmissionPolicyBinding: ['v1beta1', { spec: { policyName: 'none' } }],
  ValidatingWebhookConfiguration: ['v1', {}],
  MutatingWebhookConfiguration: ['v1', {}],
} as const;

// kube-apiserver sends Usher every request here, Usher's own reads too: the hardest case for waiting on itself.
const [tls, port] = await Promise.all([makeCertificates(), freePort()]);
const usherEntry = webhookAuthorizer('usher', `https://127.0.0.1:${port}/authorize`, tls, UNCACHED);
const api = await startApiServer({
  args: [`--authorization-config=${authorizationFile(usherEntry, RBAC)}`],
  users: { usher: [], root: ['admins'], oncall: ['admins', 'usher:break-glass'] },
});
const access = readFileSync(join(EXAMPLE, 'cluster/usher-access.yaml'), 'utf8');
await api.apply(access, grant('cluster-admin', { kind: 'Group', name: 'admins' }));
const usher = await startUsher(['serve', '--manifests', EXAMPLE, '--kubeconfig', api.kubeconfigFor('usher')], {
  tls,
  port,
});

const denial = (reason: string) => ({ status: 403, body: { message: expect.stringContaining(reason) } });
const REFUSED = denial('This object is protected. Only the group usher:break-glass may change or delete it.');
const OK = { status: 200 };

/** Calls on one kind's collection, by default as a cluster-admin who is not in system:masters. */
function on(kind: keyof typeof KINDS) {
  const [version, content] = KINDS[kind];
  const collection = `/apis/${GROUP}/${version}/${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const call = (path: string, options: CallOptions & { user?: string } = {}) =>
    api.call(collection + path, { user: 'root', ...options });
  const object = (name: string, labels = {}) => ({
    apiVersion: `${GROUP}/${version}`,
    kind,
    metadata: { name, labels },
    ...content,
  });
  const patch = (path: string, type: string, body: unknown, user = 'root') =>
    call(path, { user, method: 'PATCH', headers: { 'content-type': `application/${type}` }, body });
  return {
    call,
    patch,
    remove: (path: string, user = 'root') => call(path, { method: 'DELETE', user }),
    apply: (name: string, labels = {}) =>
      patch(`/${name}?fieldManager=test&force=true`, 'apply-patch+yaml', object(name, labels)),
    create: async (name: string, labels = {}) =>
      expect(await call('', { body: object(name, labels) })).toMatchObject({ status: 201 }),
  };
}

describe.each(Object.keys(KINDS) as (keyof typeof KINDS)[])('%s', (kind) => {
  const { call, create, patch, apply, remove } = on(kind);

  test('is protected from its first moment against delete, update, patch and apply', async () => {
    await create('guarded', PROTECTED);
    expect(await remove('/guarded')).toMatchObject(REFUSED);
    const stored = (await call('/guarded')).body;
    const unlabelled = { ...stored, metadata: { ...stored.metadata, labels: {} } };
    expect(await call('/guarded', { method: 'PUT', body: unlabelled })).toMatchObject(REFUSED);
    expect(await patch('/guarded', 'merge-patch+json', { metadata: { labels: null } })).toMatchObject(REFUSED);
    expect(await apply('guarded')).toMatchObject(REFUSED);
    expect((await call('/guarded')).body).toEqual(stored);
  });

  test('a bulk delete is refused exactly when it selects a protected object', async () => {
    for (const query of [
      '',
      '?labelSelector=usher/protected',
      '?labelSelector=!other',
      '?fieldSelector=metadata.name=guarded',
    ]) {
      expect(await remove(query), query).toMatchObject(REFUSED);
    }
    for (const query of ['?labelSelector=!usher/protected', '?fieldSelector=metadata.name!=guarded']) {
      await create('plain');
      expect(await remove(query), query).toMatchObject(OK);
      expect((await call('')).body.items).toMatchObject([{ metadata: { name: 'guarded' } }]);
    }
  });

  test('reads fall through to RBAC, and an unprotected object can be changed until it is labelled', async () => {
    expect([(await call('/guarded')).status, (await call('/guarded', { user: 'bob' })).status]).toEqual([200, 403]);
    expect((await apply('plain')).status).toBe(201);
    expect(await remove('/plain')).toMatchObject(OK);
    expect((await remove('/plain')).status).toBe(404);
    await create('plain');
    expect(await apply('plain', PROTECTED)).toMatchObject(OK);
    expect(await remove('/plain')).toMatchObject(REFUSED);
  });

  test('break-glass and system:masters pass', async () => {
    expect(await remove('/plain', 'oncall')).toMatchObject(OK);
    expect(await remove('/guarded', 'admin')).toMatchObject(OK);
  });
});

const policies = on('ValidatingAdmissionPolicy');

test('the exempt groups cannot be impersonated, and can-i tells the truth', async () => {
  await policies.create('guarded', PROTECTED);
  for (const group of ['system:masters', 'usher:break-glass']) {
    const headers = { 'impersonate-user': 'root', 'impersonate-group': group };
    expect(await policies.call('/guarded', { method: 'DELETE', headers })).toMatchObject(
      denial('cannot be impersonated'),
    );
  }
  const canI = (name: string) =>
    api.kubectl(['--context=root', 'auth', 'can-i', 'delete', `validatingadmissionpolicies/${name}`]);
  expect((await canI('guarded')).stdout).toMatch(/^no - This object is protected.*it\.\n$/);
  expect((await canI('other')).stdout).toBe('yes\n');
});

test("a protected policy's status can be written, which changes nothing else", async () => {
  const change = { metadata: { labels: null }, spec: { failurePolicy: 'Ignore' }, status: { observedGeneration: 1 } };
  expect((await policies.patch('/guarded/status', 'merge-patch+json', change)).status).toBe(200);
  expect((await policies.call('/guarded')).body).toMatchObject({
    metadata: { labels: PROTECTED },
    spec: { failurePolicy: 'Fail' },
  });
});

test("Usher's own registration needs no label", async () => {
  const { create, remove } = on('ValidatingWebhookConfiguration');
  await create('other');
  expect(await remove('')).toMatchObject(OK);
  await create('usher');
  for (const path of ['/usher', ''])
    expect(await remove(path)).toMatchObject(denial("This is Usher's own registration."));
});

test('many deletes at once do not wait on each other', async () => {
  const answers = await Promise.all(Array.from({ length: 60 }, (_, n) => policies.remove(`/absent-${n}`)));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([404]));
});

test('when Usher may not read, a Deny denies', async () => {
  await api.kubectl(['delete', 'clusterrolebinding', 'usher-reader']);
  const refused = await until(async () => {
    const answer = await policies.remove('/absent');
    return answer.status !== 404 && answer;
  });
  expect(refused).toMatchObject(denial('could not read oldObject'));
  await api.apply(access);
});

test("with the example's configuration for kube-apiserver, only guarded changes depend on Usher", async () => {
  const example = readFileSync(join(EXAMPLE, 'cluster/authorization-config.yaml'), 'utf8');
  const config = example.replace('/etc/kubernetes/usher.kubeconfig', usherEntry.webhook.connectionInfo.kubeConfigFile);
  await api.restart([`--authorization-config=${join(scratch({ config }), 'config')}`]);
  await policies.create('plain');
  expect(await policies.remove('/plain')).toMatchObject(OK);
  await policies.create('plain', PROTECTED);
  expect(await policies.remove('/plain')).toMatchObject(REFUSED);

  await usher.stop();
  expect((await policies.remove('/plain')).status).toBe(500);
  expect(await policies.call('/plain')).toMatchObject(OK);
  expect(await policies.remove('/plain', 'oncall')).toMatchObject(OK);
});
