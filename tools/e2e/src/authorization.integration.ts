import {
  documents,
  freePort,
  makeCertificates,
  scratch,
  startApiServer,
  startNats,
  startTlsServer,
  startUsher,
  until,
} from '@usher/testing';
import { expect, test } from 'vitest';
import {
  accessReview,
  authorizationFile,
  authorizationPolicy,
  grant,
  RBAC,
  UNCACHED,
  webhookAuthorizer,
} from './test-support/authorization.ts';

const tls = await makeCertificates();
const VERSIONS = ['v1', 'v1beta1'];

/** The specs that each path of the one mock authorizer has received. It lets bob list Services through Usher. */
const received = new Map<string, { user?: string; resourceAttributes?: { resource: string } }[]>();
const mock = await startTlsServer(tls, (body, { url = '' }) => {
  const [path = '', { spec }] = [url.split('?')[0], JSON.parse(body)];
  received.set(path, [...(received.get(path) ?? []), spec]);
  return {
    status: {
      allowed: path.startsWith('/usher') && spec.user === 'bob' && spec.resourceAttributes?.resource === 'services',
    },
  };
});
const mocks = (via: string) =>
  VERSIONS.map((version) =>
    webhookAuthorizer(`${via}-${version}`, `${mock.url}/${via}-${version}`, tls, {
      ...UNCACHED,
      subjectAccessReviewVersion: version,
    }),
  );

const CHECKS = [
  "authorizer.requestResource.check('approve').allowed()",
  "authorizer.requestResource.check('approve').reason().contains('ClusterRoleBinding')",
  "authorizer.requestResource.subresource('status').check('approve').allowed()",
  "!authorizer.requestResource.labelSelector('not a selector').check('approve').errored()",
  "authorizer.group('').resource('services').namespace('default').check('list').allowed()",
  "authorizer.group('').resource('secrets').check('get').reason() == 'Because of no-secrets.'",
  "authorizer.path('/metrics').check('get').allowed()",
  "authorizer.serviceAccount('default', 'robot').group('').resource('configmaps').name(object.metadata.name).check('approve').allowed()",
];
const apiVersion = 'admissionregistration.k8s.io/v1';
const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }];
const inNamespace = (name: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });

/** For one namespace: a policy that denies by the first check, and one that warns by each. */
function checkingPolicies(namespace: string, suffix = '') {
  return Object.entries({ Deny: CHECKS.slice(0, 1), Warn: CHECKS }).flatMap(([action, checks]) => {
    const metadata = { name: action.toLowerCase() + suffix };
    const validations = checks.map((expression, index) => ({ expression, message: `${action}-${index}` }));
    const matchConstraints = { resourceRules, namespaceSelector: inNamespace(namespace) };
    return [
      { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec: { matchConstraints, validations } },
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: metadata.name, validationActions: [action] },
      },
    ];
  });
}

const port = await freePort();
const usherEntry = webhookAuthorizer('usher', `https://127.0.0.1:${port}/authorize`, tls, UNCACHED);
const api = await startApiServer({
  args: [`--authorization-config=${authorizationFile(...mocks('direct'), usherEntry, RBAC)}`],
});
const noSecrets = authorizationPolicy(
  'no-secrets',
  'Deny',
  "has(request.resourceAttributes) && request.resourceAttributes.resource == 'secrets'",
);
const manifests = scratch({ 'all.yaml': documents(noSecrets, ...checkingPolicies('by-usher', '.static.k8s.io')) });
const sources = ['--manifests', manifests, '--authorization-config', authorizationFile(...mocks('usher'))];
const usher = await startUsher(['serve', ...sources, '--kubeconfig', api.kubeconfig], { tls, port });

const role = (name: string, rule: object) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name },
  rules: [{ apiGroups: [''], ...rule }],
});
await api.apply(
  role('user', { resources: ['configmaps', 'secrets'], verbs: ['list', 'create'] }),
  role('approver', { resources: ['configmaps'], resourceNames: ['mine'], verbs: ['approve'] }),
  grant('approver', { kind: 'Group', name: 'developers' }),
  grant('approver', { kind: 'ServiceAccount', namespace: 'default', name: 'robot' }),
  grant('user', { kind: 'Group', name: 'system:authenticated' }),
);

test('before RBAC: a local Deny with its reason, a remote Allow, and no opinion falling through', async () => {
  const list = (resource: string, user: string) => api.call(`/api/v1/namespaces/default/${resource}`, { user });
  await until(async () => (await list('configmaps', 'jane')).status === 200);
  expect(await list('secrets', 'jane')).toMatchObject({
    status: 403,
    body: { message: expect.stringMatching(/: Because of no-secrets\.$/) },
  });
  expect([(await list('services', 'bob')).status, (await list('services', 'jane')).status]).toEqual([200, 403]);
});

test('an authorizer receives the same spec from kube-apiserver and through Usher', async () => {
  const selectors = new URLSearchParams({
    labelSelector: 'b notin (y,x),a=,!c,d,e>1',
    fieldSelector: 'spec.nodeName=,metadata.name!=x',
  });
  const paths = [
    `/api/v1/pods?${selectors}`,
    '/apis/apps/v1/namespaces/n/deployments/d/scale',
    '/api/v1/nodes?labelSelector=(',
    '/metrics',
  ];
  const headers = {
    'impersonate-user': 'ann',
    'impersonate-uid': '7',
    'impersonate-group': 'g',
    'impersonate-extra-x.io%2fk': 'v',
  };
  received.clear();
  for (const path of paths) {
    await api.call(path, { user: 'jane' });
    await api.call(path, { method: 'DELETE', headers });
  }
  for (const version of VERSIONS) {
    expect(received.get(`/direct-${version}`)).toHaveLength(paths.length * 2);
    expect(received.get(`/usher-${version}`)).toEqual(received.get(`/direct-${version}`));
  }
});

test('raw selectors become the requirements that kube-apiserver makes of them', async () => {
  const labels = [
    ' ',
    'a',
    '! a',
    'b==1, a = 2',
    'a!=',
    'a in ()',
    'a in (y,,x,y)',
    'a notin(x)',
    'in in (in)',
    'a>1,b',
    'a<x,b',
    'a,',
    ',a',
    'a=b=c',
    'A/b',
    'x.io/b=-',
  ];
  const fields = ['b=1,a==2', 'a!=', 'a=x\\,y\\\\', 'a=\\q', 'a', ',a=1,', '=', 'a=b=c', ' a = 1', 'a!==1'];
  received.clear();
  for (const [kind, texts] of Object.entries({ labelSelector: labels, fieldSelector: fields })) {
    for (const rawSelector of texts) {
      const review = accessReview({
        user: 'ann',
        resourceAttributes: { verb: 'list', version: 'v1', resource: 'pods', [kind]: { rawSelector } },
      });
      expect((await api.call('/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status).toBe(201);
      await usher.call('/authorize', review);
      expect(received.get('/usher-v1')?.at(-1), rawSelector).toEqual(received.get('/direct-v1')?.at(-1));
    }
  }
});

test('policies that use authorizer give the same verdicts in Usher as in kube-apiserver', async () => {
  const webhook = {
    name: 'usher.example.com',
    clientConfig: { url: `${usher.url}/validate`, caBundle: tls.caBundle },
    rules: resourceRules,
    namespaceSelector: inNamespace('by-usher'),
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  await api.apply(
    ...['native', 'by-usher'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...checkingPolicies('native'),
    { apiVersion, kind: 'ValidatingWebhookConfiguration', metadata: { name: 'usher' }, webhooks: [webhook] },
  );
  const verdict = async (namespace: string, user: string, name: string) => {
    const { status, headers, body } = await api.call(`/api/v1/namespaces/${namespace}/configmaps?dryRun=All`, {
      user,
      body: { metadata: { name } },
    });
    return { status, failed: `${body.message} ${headers['warning']}`.match(/(Deny|Warn)-\d/g) ?? [] };
  };
  for (const namespace of ['native', 'by-usher']) {
    await until(async () => /Deny.*Warn/.test(`${(await verdict(namespace, 'bob', 'x')).failed}`));
  }

  const statuses = [];
  for (const user of ['admin', 'jane', 'bob']) {
    for (const name of ['mine', 'other']) {
      const native = await verdict('native', user, name);
      expect(await verdict('by-usher', user, name), `${user} ${name}`).toEqual(native);
      statuses.push(native.status);
    }
  }
  expect(statuses).toEqual([201, 201, 201, 422, 422, 422]);
});

test('on NATS a dispatcher makes the call, and without one the failure policy applies', async () => {
  const monitor = await freePort();
  const nats = await startNats({ args: ['-m', `${monitor}`] });
  const subscriptions = async () => (await fetch(`http://127.0.0.1:${monitor}/connz?subs=1`)).text();
  const [, evaluator, dispatcher] = await Promise.all([
    startUsher(['watcher', '--nats-url', nats.url, ...sources]),
    startUsher(['evaluator', '--nats-url', nats.url]),
    startUsher(['dispatcher', '--nats-url', nats.url]),
  ]);
  const status = async (resource: string) =>
    (await evaluator.call('/authorize', accessReview({ user: 'bob', resourceAttributes: { verb: 'list', resource } })))
      .body.status;
  expect(await status('services')).toEqual({ allowed: true });
  expect(await subscriptions()).toContain('usher.dispatch.authorizer');
  await dispatcher.stop();
  // Until NATS sees the hang-up, it hands calls to the dead dispatcher, and they time out instead.
  await expect.poll(subscriptions).not.toContain('usher.dispatch.authorizer');
  expect(await status('services')).toMatchObject({
    denied: true,
    reason: expect.stringContaining('usher.dispatch.authorizer'),
  });
  expect(await status('secrets')).toMatchObject({ denied: true, reason: 'Because of no-secrets.' });
});
