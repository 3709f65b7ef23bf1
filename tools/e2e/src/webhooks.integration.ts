import { documents, makeCertificates, POD_RULE, podPolicy, scratch } from '@usher/testing';
import { startApiServer, startUsher, until } from '@usher/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { mutatingPolicy } from './test-support/mutating-policy.ts';
import {
  CASES,
  CHAIN_TRAIL,
  CONFIG_MAP_RULE,
  configMap,
  startScenarios,
  TYPES,
} from './test-support/webhook-scenarios.ts';
import { webhook, webhookConfiguration } from './test-support/webhook-scenarios.ts';

// In the namespace `direct`, kube-apiserver calls the webhooks itself. In `behind`, it calls only Usher,
// as it does in `hurried`, but with less patience.
const only = (name) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });
const NAMESPACES = ['direct', 'behind', 'hurried'];
const SIDECAR = `Object{spec: Object.spec{initContainers: [Object.spec.initContainers{
  name: "proxy", image: "registry.example.com/proxy:1.0.0", restartPolicy: "Always"}]}}`;

let api, scenarios, usher;

beforeAll(async () => {
  const tls = await makeCertificates();
  [api, scenarios] = await Promise.all([startApiServer(), startScenarios()]);
  const folder = scratch({
    'hooks.yaml': documents(...scenarios.configurations()),
    'inject.yaml': mutatingPolicy(
      'inject',
      [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression: SIDECAR } }],
      {
        matchConditions: [{ name: 'wanted', expression: 'object.metadata.name != "opted-out"' }],
      },
    ),
    'require.yaml': podPolicy(
      'require',
      'object.spec.?initContainers.orValue([]).exists(c, c.name == "proxy")',
      'needs the proxy',
    ),
  });
  usher = await startUsher(['serve', '--manifests', folder], { tls });

  const registration = (type) => {
    const url = `${usher.url}/${type === 'mutating' ? 'mutate' : 'validate'}`;
    const rules = [CONFIG_MAP_RULE, POD_RULE];
    return webhookConfiguration(type, 'usher', [
      webhook('usher.example.com', url, tls.caBundle, { ...only('behind'), rules, timeoutSeconds: 30 }),
      webhook('hurried.example.com', url, tls.caBundle, { ...only('hurried'), timeoutSeconds: 5 }),
    ]);
  };
  const namespaces = NAMESPACES.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
  await api.apply(...namespaces, ...scenarios.configurations(only('direct')), ...TYPES.map(registration));
  for (const namespace of NAMESPACES) {
    for (const type of TYPES) {
      await until(async () => (await create(`denial.${type}.fail`, namespace, '?dryRun=All')).status === 409);
    }
  }
});
afterAll(() => Promise.all([api?.stop(), usher?.stop(), scenarios?.stop()]));

function create(label, namespace, query = '') {
  return api.call(`/api/v1/namespaces/${namespace}/configmaps${query}`, { body: configMap(label, namespace) });
}

/** What a client sees of an attempt, and what is stored afterwards. */
async function attempt(label, namespace) {
  const { status, body, headers } = await create(label, namespace);
  const stored = await api.call(`/api/v1/namespaces/${namespace}/configmaps/${label}`);
  return {
    status,
    reason: body.reason,
    warnings: headers.warning,
    stored: stored.status === 200 ? { data: stored.body.data, labels: stored.body.metadata.labels } : undefined,
    message: body.message
      ?.replace('admission webhook "usher.example.com" denied the request: ', '')
      .replace(/uid="[^"]*"/, 'uid="…"'),
  };
}

describe.concurrent('registered directly and behind Usher, the verdict and the stored object are the same', () => {
  const cases = CASES.filter(({ usherOnly }) => !usherOnly).map((each) => [each.label, each]);

  test.for(cases)('%s', async ([label, { policy, fails, denies, breaks, ownWords }], { expect }) => {
    const [direct, behind] = await Promise.all([attempt(label, 'direct'), attempt(label, 'behind')]);
    expect(direct.status).toBe(denies?.code ?? (breaks || (fails && policy === 'Fail') ? 500 : 201));
    if (fails && policy === 'Fail') expect(direct.message).toContain(fails);
    expect(behind).toEqual(ownWords && direct.message ? { ...direct, message: expect.any(String) } : direct);
  });

  test.for(['chain.fail', 'chain.ignore'])('%s', async (label, { expect }) => {
    const direct = await attempt(label, 'direct');
    expect(direct.stored.data.trail).toBe(CHAIN_TRAIL);
    expect(await attempt(label, 'behind')).toEqual(direct);
  });
});

test.each(TYPES)('a %s webhook that hangs is answered for before kube-apiserver gives up on Usher', async (type) => {
  const [failed, ignored] = await Promise.all(
    ['fail', 'ignore'].map((policy) => create(`long-hang.${type}.${policy}`, 'hurried')),
  );
  expect(failed.body.message).toContain(`failed calling webhook "long-hang.${type}.fail.example.com"`);
  expect(ignored.status).toBe(201);
});

test('a mutating policy injects a sidecar, and a validating policy then sees it', async () => {
  const spec = { initContainers: [{ name: 'setup', image: 'setup:1' }], containers: [{ name: 'app', image: 'app:1' }] };
  const createPod = (name) =>
    api.call('/api/v1/namespaces/behind/pods', { body: { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec } });

  expect((await createPod('web')).status).toBe(201);
  expect((await api.call('/api/v1/namespaces/behind/pods/web')).body.spec.initContainers).toMatchObject([
    { name: 'setup' },
    { name: 'proxy', restartPolicy: 'Always', imagePullPolicy: 'IfNotPresent' },
  ]);
  expect((await createPod('opted-out')).body.message).toContain('needs the proxy');
});
