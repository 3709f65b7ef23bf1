import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  documents,
  makeCertificates,
  podRequest,
  replaceFile,
  scratch,
  startTlsServer,
  startUsher,
  until,
} from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import {
  accessReview,
  authorizationConfig,
  authorizationFile,
  authorizationPolicy,
  webhookAuthorizer,
} from './test-support/authorization.ts';

const tls = await makeCertificates();
const GET_PODS = { verb: 'get', resource: 'pods' };
const METRIC = 'apiserver_authorization_';

/** Usher before an authorizer that needs a client certificate. Its path /broken answers 400, and /silent never. */
async function setUp(objects: object[], entries: (url: string) => object[]) {
  const remote = { allowed: new Set(['jane']), specs: [] as { user: string }[] };
  const server = await startTlsServer(
    tls,
    (body, { url = '' }, response) => {
      if (url.startsWith('/silent')) return undefined;
      if (url.startsWith('/broken')) return void response.writeHead(400).end();
      const { spec } = JSON.parse(body);
      remote.specs.push(spec);
      return { status: remote.allowed.has(spec.user) ? { allowed: true } : { reason: 'not listed' } };
    },
    { ca: tls.ca, requestCert: true },
  );
  const manifests = scratch({ 'policies.yaml': documents(...objects) });
  const config = authorizationFile(...entries(server.url));
  const usher = await startUsher(['serve', '--manifests', manifests, '--authorization-config', config]);
  onTestFinished(async () => void (await Promise.all([usher.stop(), server.stop()])));
  const ask = (user: string, query = '') =>
    usher.call(`/authorize${query}`, accessReview({ user, resourceAttributes: GET_PODS }));
  const status = async (user: string, query?: string) => (await ask(user, query)).body.status;
  const version = async () => (await ask('nobody')).headers['usher-config-version'];
  const swap = async (file: string, content: string) => {
    const before = await version();
    replaceFile(file, content);
    await until(async () => (await version()) !== before);
  };
  return { usher, remote, server, config, policies: join(manifests, 'policies.yaml'), status, version, swap };
}

test('answers in the version that it was asked in, and refuses a review without exactly one kind of attributes', async () => {
  const policy = authorizationPolicy('no-guests', 'Deny', "'guests' in request.groups");
  const { usher, remote } = await setUp([policy], (url) => [
    webhookAuthorizer('remote', url, tls, { subjectAccessReviewVersion: 'v1beta1' }),
  ]);
  for (const [version, key] of Object.entries({ v1: 'groups', v1beta1: 'group' })) {
    const answer = await usher.call(
      '/authorize',
      accessReview({ [key]: ['guests'], resourceAttributes: GET_PODS }, version),
    );
    expect(answer.headers['usher-config-version']).toMatch(/[0-9a-f]{64}/);
    expect(answer.body).toEqual({
      apiVersion: `authorization.k8s.io/${version}`,
      kind: 'SubjectAccessReview',
      status: { allowed: false, denied: true, reason: 'Because of no-guests.' },
    });
  }

  const nonResourceAttributes = { verb: 'get', path: '/x' };
  const undecided = await usher.call(
    '/authorize',
    accessReview({ user: 'bob', groups: ['dev'], nonResourceAttributes }),
  );
  expect(undecided.body.status).toEqual({ allowed: false, reason: 'remote: not listed' });
  expect(remote.specs).toEqual([{ user: 'bob', group: ['dev'], nonResourceAttributes }]);

  for (const attributes of [{}, { resourceAttributes: GET_PODS, nonResourceAttributes }]) {
    const refused = await usher.call('/authorize', accessReview({ user: 'jane', ...attributes }));
    expect(refused).toMatchObject({ status: 400, body: { message: expect.stringContaining('exactly one') } });
  }
});

test('after a swap that revokes access, the next answer denies', async () => {
  const { remote, policies, status, swap } = await setUp([], (url) => [webhookAuthorizer('remote', url, tls)]);
  expect(await status('jane')).toEqual({ allowed: true });
  await swap(policies, documents(authorizationPolicy('revoked', 'Deny', "request.user == 'jane'")));
  expect(await status('jane')).toEqual({ allowed: false, denied: true, reason: 'Because of revoked.' });

  // Any swap also empties the caches.
  remote.allowed.add('bob');
  await status('bob');
  remote.allowed.delete('bob');
  expect(await status('bob')).toEqual({ allowed: true });
  await swap(policies, documents(authorizationPolicy('unrelated', 'Deny', "request.user == 'eve'")));
  expect(await status('bob')).toEqual({ allowed: false, reason: 'remote: not listed' });
});

test('the authorization configuration reloads, unless its kubeconfig is unusable', async () => {
  const { usher, server, config, status, swap, version } = await setUp([], (url) => [
    webhookAuthorizer('first', url, tls),
  ]);
  await swap(config, authorizationConfig(webhookAuthorizer('second', server.url, tls)));
  expect((await status('bob')).reason).toBe('second: not listed');
  await until(
    async () => (await usher.metric(`${METRIC}config_controller_automatic_reloads_total`, { status: 'success' })) ?? 0,
  );
  expect(await usher.metric(`${METRIC}config_controller_last_config_info`)).toBe(1);

  const before = await version();
  const unusable = webhookAuthorizer('third', server.url, tls);
  writeFileSync(unusable.webhook.connectionInfo.kubeConfigFile, 'current-context: none');
  replaceFile(config, authorizationConfig(unusable));
  await until(() => usher.output.stderr.includes('current-context must name one of the contexts'));
  expect([await version(), await status('jane')]).toEqual([before, { allowed: true }]);
});

test('both failure policies, the deadline and the metrics', async () => {
  const only = (expression: string) => ({ matchConditions: [{ expression }] });
  const { usher, status } = await setUp([authorizationPolicy('root', 'Allow', "request.user == 'root'")], (url) => [
    webhookAuthorizer('lenient', `${url}/broken`, tls, { failurePolicy: 'NoOpinion' }),
    webhookAuthorizer('strict', `${url}/broken`, tls, only("request.user == 'bob'")),
    webhookAuthorizer('erring', url, tls, only("request.user == 'ann' && request.extra['k'] == []")),
    webhookAuthorizer('silent', `${url}/silent`, tls, only("request.user == 'eve'")),
    webhookAuthorizer('remote', url, tls),
  ]);
  const denied = (cause: string) => ({ allowed: false, denied: true, reason: expect.stringContaining(cause) });
  expect(await status('root')).toEqual({ allowed: true, reason: 'Because of root.' });
  expect([await status('jane'), await status('jane')]).toEqual([{ allowed: true }, { allowed: true }]);
  expect(await status('bob')).toMatchObject(denied('"strict" failed: the server answered 400'));
  expect(await status('ann')).toMatchObject(denied('no such key: k'));

  const expected: [string, Record<string, string>, number][] = [
    ['decisions_total', { type: 'AuthorizationPolicy', name: 'root', decision: 'allowed' }, 1],
    ['decisions_total', { type: 'Webhook', name: 'remote', decision: 'allowed' }, 2],
    ['decisions_total', { type: 'Webhook', decision: 'denied' }, 2],
    ['webhook_evaluations_total', { name: 'remote', result: 'success' }, 1],
    ['webhook_duration_seconds_count', { name: 'strict', result: 'error' }, 1],
    ['webhook_evaluations_fail_open_total', { name: 'lenient', result: 'error' }, 4],
    ['webhook_evaluations_fail_open_total', {}, 4],
    ['match_condition_exclusions_total', { type: 'Webhook', name: 'strict' }, 3],
    ['match_condition_evaluation_errors_total', { name: 'erring' }, 1],
    ['match_condition_evaluation_seconds_count', { name: 'strict' }, 4],
  ];
  for (const [name, labels, count] of expected) expect(await usher.metric(METRIC + name, labels), name).toBe(count);

  expect(await status('eve', '?timeout=1s')).toMatchObject(denied(`"silent" failed: the request's deadline passed`));
});

test("without a cluster, CEL's authorizer asks Usher's own chain", async () => {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: 'approvers.static.k8s.io' };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const validations = [{ expression: "authorizer.requestResource.labelSelector('a=1').check('approve').allowed()" }];
  const objects = [
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints: { resourceRules }, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
    authorizationPolicy('root', 'Allow', "request.user == 'root' && request.resourceAttributes.verb == 'approve'"),
  ];
  const { usher, remote } = await setUp(objects, (url) => [webhookAuthorizer('remote', url, tls)]);
  const allowed = async (username: string) =>
    (await usher.review('/validate', { ...podRequest(), userInfo: { username } })).body.response.allowed;
  expect([await allowed('root'), await allowed('jane'), await allowed('bob')]).toEqual([true, true, false]);
  const labelSelector = { requirements: [{ key: 'a', operator: 'In', values: ['1'] }] };
  expect(remote.specs[0]).toMatchObject({
    user: 'jane',
    resourceAttributes: { verb: 'approve', version: '*', resource: 'pods', labelSelector },
  });
});
