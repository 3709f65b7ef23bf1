import { documents, scratch, startUsher } from '@usher/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { patched, requestFor } from './test-support/webhook-reviews.ts';
import { CASES, CHAIN_TRAIL, configMap, POLICIES, startScenarios } from './test-support/webhook-scenarios.ts';

let scenarios, usher;

beforeAll(async () => {
  scenarios = await startScenarios();
  usher = await startUsher([
    'serve',
    '--manifests',
    scratch({ 'hooks.yaml': documents(...scenarios.configurations()) }),
  ]);
});
afterAll(() => Promise.all([usher?.stop(), scenarios?.stop()]));

const admit = async (label) => (await usher.review('/admit', requestFor(configMap(label)))).body.response;

describe.concurrent('a real TLS webhook', () => {
  test.for(CASES.map((each) => [each.label, each]))('%s', async ([label, each], { expect }) => {
    const { name, type, policy, fails, denies, breaks, data, warnings } = each;
    const response = await admit(label);
    const failedOpen = Object.entries(response.auditAnnotations ?? {}).filter(([key]) =>
      key.startsWith('failed-open.'),
    );

    expect(response.warnings).toEqual(warnings);
    expect(failedOpen.map(([, value]) => value)).toEqual(fails && policy === 'Ignore' ? [name] : []);
    expect(response.allowed).toBe(!(denies || breaks || (fails && policy === 'Fail')));
    if (response.allowed) {
      expect(patched(configMap(label), response).data).toEqual({ given: 'yes', ...data });
    } else if (denies) {
      expect(response.status).toMatchObject({ ...denies, message: `admission webhook "${name}" ${denies.message}` });
    } else {
      expect(response.status).toMatchObject({ code: 500, reason: 'InternalError' });
      expect(response.status.message).toContain(
        breaks ?? `Internal error occurred: failed calling webhook "${name}": ${fails}`,
      );
      expect(response.patch).toBeUndefined();
    }

    const labels = { name, type: type === 'mutating' ? 'admit' : 'validating', rejected: String(!response.allowed) };
    expect(await usher.metric('apiserver_admission_webhook_request_total', labels)).toBe(1);
    if (each.timeoutSeconds === 1) {
      const bucket = { name, le: '2.5' };
      expect(await usher.metric('apiserver_admission_webhook_admission_duration_seconds_bucket', bucket)).toBe(1);
    }
  });
});

test.each(POLICIES)(
  'under %s, webhooks run by configuration name, then as listed, with one second pass',
  async (policy) => {
    const label = `chain.${policy.toLowerCase()}`;
    const response = await admit(label);
    expect(patched(configMap(label), response).data.trail).toBe(CHAIN_TRAIL);

    // The index counts every mutating webhook, and each has a twin with the other failurePolicy.
    const twin = POLICIES.indexOf(policy);
    const places = [
      [0, 0],
      [0, 2],
      [0, 4],
      [1, 2],
      [1, 4],
    ].map(([round, index]) => `round_${round}_index_${index + twin}`);
    const audit = response.auditAnnotations;
    expect(Object.keys(audit).filter((key) => key.startsWith('mutation.'))).toEqual(
      places.map((place) => `mutation.webhook.admission.k8s.io/${place}`),
    );
    const names = { configuration: 'chain-1.static.k8s.io', webhook: `z.${label}.example.com` };
    expect(JSON.parse(audit[`mutation.webhook.admission.k8s.io/${places[0]}`])).toEqual({ ...names, mutated: true });
    expect(JSON.parse(audit[`patch.webhook.admission.k8s.io/${places[0]}`])).toEqual({
      ...names,
      patch: [{ op: 'add', path: '/data/trail', value: 'z' }],
      patchType: 'JSONPatch',
    });
  },
);

test("rejections and failures are counted under upstream's labels", async () => {
  const rises = async (label, metric, labels) => {
    const read = async () =>
      (await usher.metric(`apiserver_admission_webhook_${metric}`, { name: `${label}.example.com`, ...labels })) ?? 0;
    const before = await read();
    await admit(label);
    return (await read()) - before;
  };
  const rejection = (error_type, rejection_code) => ({ operation: 'CREATE', error_type, rejection_code });
  expect(await rises('denial.validating.ignore', 'rejection_count', rejection('no_error', '409'))).toBe(1);
  expect(await rises('http-404.mutating.fail', 'rejection_count', rejection('calling_webhook_error', '404'))).toBe(1);
  expect(await rises('refused.mutating.fail', 'rejection_count', rejection('calling_webhook_error', '503'))).toBe(1);
  expect(
    await rises('failed-test.mutating.ignore', 'rejection_count', rejection('apiserver_internal_error', '0')),
  ).toBe(1);
  expect(await rises('refused.mutating.ignore', 'rejection_count', {})).toBe(0);
  expect(await rises('refused.mutating.ignore', 'fail_open_count', { type: 'admit' })).toBe(1);
  expect(await rises('allow.validating.fail', 'admission_duration_seconds_count', { rejected: 'false' })).toBe(1);
});
