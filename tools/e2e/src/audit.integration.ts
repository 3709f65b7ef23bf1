import { join } from 'node:path';
import { documents, replaceFile, scratch, startApiServer, startUsher, until, type Usher } from '@usher/testing';
import { expect, test } from 'vitest';
import { boundPolicy, namespace, registration, rule } from './test-support/cluster.ts';

const REPORTS = '/apis/wgpolicyk8s.io/v1alpha2';
const configMaps = (where: string) => `/api/v1/namespaces/${where}/configmaps`;

const policy = (name: string, resource: string, expression: string) =>
  documents(
    ...boundPolicy(
      name,
      rule('', [resource]),
      { validations: [{ expression, message: name }] },
      {
        matchResources: { objectSelector: { matchLabels: { audited: 'yes' } } },
      },
    ),
  );
const OWNED = policy('needs-owner', 'configmaps', "'owner' in object.metadata.labels");
const NAMED = policy('long-names', 'namespaces', 'size(object.metadata.name) > 9');
const PERSONAL = policy('only-jane', 'configmaps', "request.userInfo.username == 'jane'");
const EXCEPTION = documents({
  apiVersion: 'usher/v1',
  kind: 'Exception',
  metadata: { name: 'legacy' },
  spec: { policies: ['needs-owner'], match: { names: ['excused'] }, expires: '2999-01-01T00:00:00Z', reason: 'Old' },
});

const folder = scratch({ 'policies.yaml': OWNED + NAMED + PERSONAL });
const setPolicies = (...texts: string[]) => replaceFile(join(folder, 'policies.yaml'), texts.join(''));
const api = await startApiServer({ args: ['--authorization-mode=RBAC'], users: { usher: [] } });
const labels = { audited: 'yes' };
const store = async (where: string, name: string) =>
  (await api.call(configMaps(where), { body: { metadata: { name, labels } } })).body;

await api.apply({ ...namespace('tenant'), metadata: { name: 'tenant', labels } });
const tenant = (await api.call('/api/v1/namespaces/tenant')).body;
const [mended, excused, exempt] = [
  await store('tenant', 'mended'),
  await store('tenant', 'excused'),
  await store('kube-system', 'exempt'),
];
// Nothing answers at this address, and the tests still write, so the webhooks fail open.
const webhooks = (await registration('--policies', folder, '--url', 'https://127.0.0.1:1')).replaceAll(
  'Fail',
  'Ignore',
);
await api.apply(await registration('rbac', '--policies', folder, '--user', 'usher', '--audit'), webhooks);

const serve = (...more: string[]) =>
  startUsher([
    'serve',
    '--policies',
    folder,
    '--kubeconfig',
    api.kubeconfigFor('usher'),
    '--shutdown-grace',
    '0',
    '--audit',
    ...more,
  ]);
let usher = await serve('--audit-interval', '1s');

const pathOf = ({ metadata }) =>
  metadata.namespace
    ? `${REPORTS}/namespaces/${metadata.namespace}/policyreports/usher-${metadata.uid}`
    : `${REPORTS}/clusterpolicyreports/usher-${metadata.uid}`;
const untilReported = (object, result: string) =>
  until(async () => {
    const { body } = await api.call(pathOf(object));
    return body.results?.some((each) => each.result === result && each.policy !== 'only-jane') && body;
  });
const untilUnreported = (object) => until(async () => (await api.call(pathOf(object))).status === 404);
const status = async () => (await usher.call('/fleet')).body;
const untilSettled = (which: Usher = usher) =>
  until(async () => {
    const { body } = await which.call('/audit');
    return body.lastScan && !body.scanning && body.reports.api && body.reports.pending === 0 && body;
  });
const versions = async () =>
  (await api.call(`${REPORTS}/policyreports`)).body.items.map(({ metadata }) => metadata.resourceVersion);

test('without CRDs it says what to apply, and then reports what was stored earlier', async () => {
  await until(async () => (await status()).problems.some(({ message }) => message.includes('usher registration crds')));
  await api.apply(await registration('crds'));

  const { name, uid } = mended.metadata;
  expect(await untilReported(mended, 'fail')).toMatchObject({
    metadata: {
      labels: { 'app.kubernetes.io/managed-by': 'usher' },
      ownerReferences: [{ kind: 'ConfigMap', name, uid }],
    },
    scope: { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'tenant', name, uid },
    summary: { pass: 0, fail: 1, warn: 0, error: 0, skip: 1 },
    results: [
      { policy: 'needs-owner', result: 'fail', message: 'needs-owner', source: 'usher', timestamp: { nanos: 0 } },
      { policy: 'only-jane', result: 'skip', message: 'not audited: it depends on who asks' },
    ],
  });
  expect(await untilReported(tenant, 'fail')).toMatchObject({ kind: 'ClusterPolicyReport' });
  expect((await untilReported(exempt, 'fail')).results[0].properties).toEqual({ action: 'Deny', exempt: 'true' });

  expect(await untilSettled()).toMatchObject({
    objects: 4,
    failing: 4,
    failingExempt: 1,
    passedOver: [{ name: 'only-jane' }],
    policies: [{ name: 'needs-owner', results: { fail: 3 } }, { name: 'long-names' }, { name: 'only-jane' }],
    namespaces: [{ name: 'tenant', results: { fail: 2 } }, { name: '' }, { name: 'kube-system', exempt: true }],
  });
  expect(await usher.metric('usher_audit_results', { policy: 'needs-owner', result: 'fail' })).toBe(3);
  await until(async () => {
    const { healthy, notices } = await status();
    return healthy && /4 of 4 objects fail/.test(JSON.stringify(notices));
  });
});

test('a second scan with no change writes nothing, nor does a new leader', async () => {
  const [before, writes, scans] = [
    await versions(),
    await usher.metric('usher_audit_report_writes_total'),
    await usher.metric('usher_audit_scans_total'),
  ];
  const standby = await serve();
  await until(async () => (await usher.metric('usher_audit_scans_total'))! >= scans! + 2);
  expect(await usher.metric('usher_audit_report_writes_total')).toBe(writes);
  expect((await standby.call('/audit')).status).toBe(404);

  await usher.stop('SIGINT');
  usher = standby;
  expect(await untilSettled()).toMatchObject({ objects: 4 });
  expect(await usher.metric('usher_audit_report_writes_total')).toBe(0);
  expect(await versions()).toEqual(before);
});

test('mending an object, excusing it or storing another updates the reports', async () => {
  const body = { metadata: { name: 'mended', labels: { ...labels, owner: 'jane' } } };
  await api.call(`${configMaps('tenant')}/mended`, { method: 'PUT', body });
  expect((await untilReported(mended, 'pass')).summary).toMatchObject({ pass: 1, fail: 0 });

  setPolicies(OWNED, NAMED, EXCEPTION);
  expect((await untilReported(excused, 'skip')).results).toMatchObject([{ properties: { exception: 'legacy' } }]);

  const late = await store('tenant', 'late');
  await untilReported(late, 'fail');
  await api.call(`${configMaps('tenant')}/late`, { method: 'DELETE' });
  await untilUnreported(late);
});

test("its own report is restored, and another's is never touched", async () => {
  await api.call(pathOf(excused), { method: 'DELETE' });
  const report = await untilReported(excused, 'skip');
  const theirs = {
    ...report,
    metadata: { name: excused.metadata.uid, labels: { 'app.kubernetes.io/managed-by': 'kyverno' } },
  };
  const { body: foreign } = await api.call(`${REPORTS}/namespaces/tenant/policyreports`, { body: theirs });

  setPolicies(NAMED);
  for (const object of [mended, excused, exempt]) await untilUnreported(object);
  expect(await versions()).toEqual([foreign.metadata.resourceVersion]);
  await untilReported(tenant, 'fail');
});

test('with a candidate, it counts what would newly fail and writes nothing of it', async () => {
  await usher.stop('SIGINT');
  usher = await serve('--rollout', 'shadow');
  await untilSettled();
  setPolicies(OWNED, NAMED);
  await until(async () => (await usher.metric('usher_audit_newly_failing_objects')) === 2);
  // The aggregator's view follows the auditor's own metrics.
  const { version } = await until(async () => (await status()).candidate);
  await expect.poll(() => untilSettled()).toMatchObject({ newlyFailing: 2, failing: 1, candidate: version });
  expect(await usher.metric('usher_audit_report_writes_total')).toBe(0);
});

test('it writes OpenReports where that is what the cluster serves', async () => {
  await api.apply(await registration('crds', '--open-reports'));
  expect(await api.kubectl(['delete', '-f', '-'], await registration('crds'))).toMatchObject({ code: 0 });
  const path = `/apis/openreports.io/v1alpha1/clusterreports/usher-${tenant.metadata.uid}`;
  await until(async () => (await api.call(path)).body.summary?.fail === 1);
  await until(async () => (await status()).healthy);
});
