import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  documents,
  freePort,
  makeCertificates,
  replaceFile,
  scratch,
  startApiServer,
  startUsher,
  until,
} from '@usher/testing';
import { expect, test } from 'vitest';
import { ADMISSION_API, boundPolicy, namespace, registration, rule } from './test-support/cluster.ts';

const VALIDATING = `${ADMISSION_API}/v1/validatingwebhookconfigurations`;
const INGRESSES = '/apis/networking.k8s.io/v1/namespaces/tenant/ingresses';
const EVERYTHING = rule('*', ['*'], { apiVersions: ['*'] });

const refusing = (name: string, resourceRule: object, action = 'Deny') =>
  documents(
    ...boundPolicy(
      name,
      resourceRule,
      { validations: [{ expression: 'false', message: name }] },
      { validationActions: [action] },
    ),
  );

const UNIQUE_HOSTS = documents({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'ValidatingPolicy',
  metadata: { name: 'unique-hosts' },
  spec: {
    validationActions: ['Deny'],
    matchConstraints: { resourceRules: [rule('networking.k8s.io', ['ingresses'])] },
    validations: [
      {
        expression: `resource.List('networking.k8s.io/v1', 'ingresses', '').items.all(other,
          other.spec.rules[0].host != object.spec.rules[0].host)`,
        message: 'the host is taken',
      },
    ],
  },
});

const folder = scratch({ 'policies.yaml': UNIQUE_HOSTS });
const [tls, port, api] = await Promise.all([
  makeCertificates(),
  freePort(),
  startApiServer({ args: ['--authorization-mode=RBAC'], users: { usher: [] } }),
]);
const rbac = (...flags: string[]) => registration('rbac', '--policies', folder, '--user', 'usher', ...flags);
await api.apply(await rbac('--manage-registration'), namespace('tenant'));

const serve = (...more: string[]) =>
  startUsher(
    [
      'serve',
      '--policies',
      folder,
      '--kubeconfig',
      api.kubeconfigFor('usher'),
      '--shutdown-grace',
      '0',
      '--manage-registration',
    ].concat(['--registration-url', `https://127.0.0.1:${port}`, '--registration-ca-file', tls.files.ca, ...more]),
    { tls, port },
  );
let usher = await serve();

const status = async () => (await usher.call('/fleet')).body;
const stored = async () => (await api.call(`${VALIDATING}/usher`)).body;
const resourcesOf = async () =>
  (await stored()).webhooks.flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));
const create = (resource: string, body: object = {}) =>
  api.call(`/api/v1/namespaces/tenant/${resource}?dryRun=All`, { body: { metadata: { name: 'a' }, ...body } });
const ingress = (name: string, host: string) =>
  api.call(INGRESSES, { body: { metadata: { name }, spec: { rules: [{ host }] } } });
const problem = (kind: string) =>
  until(async () => (await status()).problems.find((each) => each.kind === kind)?.message);

async function edit(change: (object) => void) {
  const object = await stored();
  change(object);
  expect((await api.call(`${VALIDATING}/usher`, { method: 'PUT', body: object })).status).toBe(200);
}

/** Resolves as soon as the status shows the new version. */
async function swapTo(...texts: string[]) {
  const { version } = await status();
  replaceFile(join(folder, 'policies.yaml'), texts.join(''));
  await until(async () => (await status()).version !== version);
}

test('an Ingress that is created 200 ms after another with the same host is denied', async () => {
  for (const name of ['a', 'b', 'c']) {
    expect((await ingress(name, `${name}.example.com`)).status).toBe(201);
    await sleep(200);
    expect((await ingress(`${name}-too`, `${name}.example.com`)).body.message).toContain('the host is taken');
  }
  expect(await usher.metric('usher_inventory_objects', { resource: 'ingresses' })).toBe(3);
  await until(async () => (await status()).healthy);
});

test('a new policy on a new resource holds for the first request after its version shows', async () => {
  for (const resource of ['configmaps', 'serviceaccounts', 'secrets']) {
    expect((await create(resource)).status).toBe(201);
    await swapTo(refusing(`no-${resource}`, rule('', [resource])));
    expect((await create(resource)).body.message).toContain(`no-${resource}`);
  }
  await until(async () => (await resourcesOf()).join() === 'secrets');
  await until(async () => (await usher.metric('usher_inventory_objects')) === undefined);
});

test("an edit or a deletion is repaired, and a provider's exclusion is kept", async () => {
  const exclusion = { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] };
  const { webhooks } = await stored();
  await edit(({ metadata, webhooks: [webhook] }) => {
    metadata.labels = { theirs: 'yes' };
    webhook.failurePolicy = 'Ignore';
    webhook.objectSelector = { matchLabels: { opt: 'in' } };
    webhook.namespaceSelector = { matchExpressions: [exclusion] };
  });
  await until(async () => (await stored()).webhooks[0].failurePolicy === 'Fail');
  expect(await stored()).toMatchObject({ metadata: { labels: { theirs: 'yes' } } });
  expect((await stored()).webhooks).toEqual([{ ...webhooks[0], namespaceSelector: { matchExpressions: [exclusion] } }]);
  await until(async () => {
    const { healthy, notices } = await status();
    return healthy && notices.some(({ message }) => message.includes(exclusion.key));
  });

  await api.call(`${VALIDATING}/usher`, { method: 'DELETE' });
  await until(async () => (await stored()).webhooks);
  expect((await stored()).webhooks).toEqual(webhooks);
  await until(async () => (await usher.metric('usher_registration_writes_total', { cause: 'repair' })) === 2);
});

test('its permissions reach no other webhook configuration', async () => {
  const body = { ...(await stored()), metadata: { name: 'other' }, webhooks: [] };
  const headers = { 'content-type': 'application/apply-patch+yaml' };
  expect((await api.call(VALIDATING, { body, user: 'usher' })).status).toBe(403);
  expect(
    (await api.call(`${VALIDATING}/other?fieldManager=a`, { method: 'PATCH', headers, body, user: 'usher' })).status,
  ).toBe(403);
});

test('when it may not write or read, the swap goes on and the status says what is missing', async () => {
  await swapTo(refusing('no-configmaps', rule('', ['configmaps'])));
  await until(async () => (await resourcesOf()).join() === 'configmaps');
  await api.apply(await rbac());
  await until(async () => (await api.call(`${VALIDATING}/usher`, { user: 'usher' })).status === 403);

  await swapTo(UNIQUE_HOSTS);
  expect(await problem('managed-registration')).toContain('forbidden');
  expect(await problem('uncovered-rule')).toContain('ingresses is not sent');
  expect(await problem('inventory')).toContain('forbidden');

  await api.apply(await rbac('--manage-registration'));
  await until(async () => (await status()).healthy);
  await until(async () => (await ingress('late', 'a.example.com')).body.message?.includes('the host is taken'));
});

test('each request is sent once, and with Usher stopped only a Deny policy blocks its resource', async () => {
  await swapTo(refusing('no-secrets', rule('', ['secrets'])), refusing('frowns', EVERYTHING, 'Warn'));
  const calls = async (name: string) => {
    const { text } = await api.call('/metrics');
    const lines = text.split('\n').filter((line) => line.startsWith('apiserver_admission_webhook_request_total{'));
    return lines
      .filter((line) => line.includes(`name="${name}"`))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  };
  const counts = () => Promise.all(['validate.usher.internal', 'lenient.validate.usher.internal'].map(calls));
  const [strict, lenient] = await counts();
  expect((await create('secrets')).body.message).toContain('no-secrets');
  expect(await create('configmaps')).toMatchObject({
    status: 201,
    headers: { warning: expect.stringContaining('frowns') },
  });
  expect(await counts()).toEqual([strict! + 1, lenient! + 1]);
  await until(async () => (await status()).healthy);

  await usher.stop();
  expect((await create('configmaps')).status).toBe(201);
  expect((await create('secrets')).body.message).toContain('failed calling webhook "validate.usher.internal"');
});

test("a candidate's rules are sent too, and fail open until it is promoted", async () => {
  replaceFile(join(folder, 'policies.yaml'), refusing('no-secrets', rule('', ['secrets'])));
  usher = await serve('--rollout', 'shadow');
  replaceFile(join(folder, 'more.yaml'), refusing('no-configmaps', rule('', ['configmaps'])));
  await until(async () => (await resourcesOf()).join() === 'secrets,configmaps');
  expect((await stored()).webhooks.map(({ failurePolicy }) => failurePolicy)).toEqual(['Fail', 'Ignore']);
  await until(async () => (await create('configmaps')).status === 201 && (await status()).candidate?.changed > 0);
});
