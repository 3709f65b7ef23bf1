import { beforeAll, expect, test } from 'vitest';
import {
  fixture,
  fixturePod,
  makeCertificates,
  POD_RULE,
  podPolicy,
  scratch,
  startApiServer,
  startUsher,
  until,
} from '@usher/testing';

const NOT_FROZEN = podPolicy('not-frozen', "!('frozen' in namespaceObject.metadata.labels)", 'the namespace is frozen');

let cluster;
const namespace = (name, labels) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
const create = (pod, query = '') =>
  cluster.call(`/api/v1/namespaces/${pod.metadata.namespace}/pods${query}`, { body: pod });
const tryCreating = (which, where) => create(fixturePod(which, 'probe', where), '?dryRun=All');

beforeAll(async () => {
  cluster = await startApiServer();
  const tls = await makeCertificates();
  const manifests = scratch({ 'pods.yaml': fixture('pod-security.yaml'), 'frozen.yaml': NOT_FROZEN });
  const usher = await startUsher(['serve', '--manifests', manifests, '--kubeconfig', cluster.kubeconfig], { tls });
  await cluster.apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'usher' },
    webhooks: [
      {
        name: 'usher.example.com',
        clientConfig: { url: `${usher.url}/validate`, caBundle: tls.caBundle },
        rules: [POD_RULE],
        namespaceSelector: { matchExpressions: [{ key: 'native', operator: 'DoesNotExist' }] },
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  await until(async () => (await tryCreating('denied')).status !== 201);
});

test('the good Pod is created and the bad one is denied', async () => {
  expect((await create(fixturePod('allowed', 'good'))).status).toBe(201);
  const { status, body } = await create(fixturePod('denied', 'bad'));
  expect(status).toBe(422);
  expect(body.message).toMatch(
    /^admission webhook "usher.example.com" denied the request: ValidatingAdmissionPolicy '/,
  );
  expect((await cluster.call('/api/v1/namespaces/default/pods')).body.items.map((pod) => pod.metadata.name)).toEqual([
    'good',
  ]);
});

test('a policy reads the live namespaceObject', async () => {
  await cluster.call('/api/v1/namespaces', { body: namespace('shop', { frozen: 'yes' }) });
  expect((await tryCreating('allowed', 'shop')).body.message).toContain('the namespace is frozen');
  await cluster.kubectl(['label', 'namespace', 'shop', 'frozen-']);
  await until(async () => (await tryCreating('allowed', 'shop')).status === 201);
});

test("a denial has the words of kube-apiserver's own policy", async () => {
  await cluster.apply(namespace('ours', { frozen: 'yes' }), namespace('theirs', { frozen: 'yes', native: 'yes' }));
  const ours = (await tryCreating('allowed', 'ours')).body;
  await cluster.apply(NOT_FROZEN);
  const theirs = await until(async () => {
    const { status, body } = await tryCreating('allowed', 'theirs');
    return status !== 201 && body;
  });
  const words = theirs.message.replace('pods "probe" is forbidden: ', '');
  expect(ours).toMatchObject({
    code: theirs.code,
    reason: theirs.reason,
    message: `admission webhook "usher.example.com" denied the request: ${words}`,
  });
});
