import { buildResponse } from '@usher/admission';
import { documents, POD_RULE, podPolicy, podRequest } from '@usher/testing';
import { expect, test } from 'vitest';
import { compileAdmission, configurationFromText } from '../configuration.ts';

function policy(name: string, spec: object = {}, namespace?: string) {
  return documents({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: namespace ? 'AdmissionPolicy' : 'ClusterAdmissionPolicy',
    metadata: { name, namespace },
    spec: { module: 'file://policy.wasm', mutating: false, rules: [POD_RULE], ...spec },
  });
}

/** Runs the whole chain, with `guest` in place of the sandbox. */
async function admit(text: string, guest: (request, policy: string) => unknown, request = podRequest(), context = {}) {
  const [calls, samples] = [[], []];
  const engine = await compileAdmission(await configurationFromText(text), {
    callWasm: async (call) => (calls.push(call), guest(JSON.parse(call.request), call.policy)),
    observeWasm: () => (sample) => samples.push(sample),
  });
  const outcome = await engine.review(request, 'admit', context);
  const response = buildResponse(request, outcome, 'admit', 'v');
  return { ...response, steps: response.patch && JSON.parse(atob(response.patch)), outcome, calls, samples };
}

const accept = () => ({ accepted: true });
const refuse = (_request, name: string) => ({ accepted: false, message: `${name} says no` });
const label = ({ object }, name: string) => ({
  accepted: true,
  mutatedObject: { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, [name]: 'yes' } } },
});

test('mutators run in name order, each on the last result, before every validator', async () => {
  const text =
    policy('b', { mutating: true }) +
    policy('a', { mutating: true }) +
    policy('0') +
    podPolicy('cel', 'has(object.metadata.labels.b)');
  const { allowed, steps, calls } = await admit(text, (request, name) =>
    name === '0' ? accept() : label(request, name),
  );
  expect(allowed).toBe(true);
  expect(steps).toEqual([{ op: 'add', path: '/metadata/labels', value: { a: 'yes', b: 'yes' } }]);
  expect(calls.map(({ policy }) => policy)).toEqual(['a', 'b', '0']);
  expect(JSON.parse(calls[2].request).object.metadata.labels).toEqual({ a: 'yes', b: 'yes' });
  expect(JSON.parse(calls[0].request)).not.toHaveProperty('oldObject');
});

test('message, code, warnings and annotations pass through, and every denial is a cause', async () => {
  const remarks = { code: 422, warnings: ['careful'], auditAnnotations: { key: 'value' } };
  const answer = await admit(policy('a') + policy('b'), async (request, name) => {
    // The first to be named is the last to answer.
    if (name === 'a') await new Promise(setImmediate);
    return { ...refuse(request, name), ...remarks };
  });
  expect(answer).toMatchObject({
    allowed: false,
    status: {
      code: 422,
      message: 'a says no',
      details: { causes: [{ message: 'a says no' }, { message: 'b says no' }] },
    },
    warnings: ['careful'],
    auditAnnotations: { 'a/key': 'value', 'b/key': 'value' },
  });
});

test("spec.message replaces the guest's, which becomes a cause", async () => {
  const { status } = await admit(policy('a', { message: 'see the handbook' }), refuse);
  expect(status).toMatchObject({
    code: 400,
    message: 'see the handbook',
    details: { causes: [{ message: 'a says no' }] },
  });
});

test('only a mutating policy may change an object, and only one that exists', async () => {
  expect((await admit(policy('a'), label)).status.message).toMatch(/attempted to mutate.*spec.mutating is false/);
  expect(await admit(policy('a'), ({ object }) => ({ accepted: true, mutatedObject: object }))).toMatchObject({
    allowed: true,
    steps: undefined,
  });

  const deleting = podRequest({}, { operation: 'DELETE', object: null, oldObject: podRequest().object });
  const text = policy('a', { mutating: true, rules: [{ ...POD_RULE, operations: ['DELETE'] }] });
  expect((await admit(text, () => ({ accepted: true, mutatedObject: {} }), deleting)).status.message).toMatch(
    /the request has none/,
  );
});

test("an opa policy's patch is applied, and a bad one denies", async () => {
  const patching = (step: object) =>
    admit(policy('a', { mutating: true }), () => ({ accepted: true, patch: JSON.stringify([step]) }));
  const step = { op: 'add', path: '/spec/priority', value: 1 };
  expect((await patching(step)).steps).toEqual([step]);
  expect((await patching({ op: 'remove', path: '/absent' })).status).toMatchObject({
    code: 500,
    message: expect.stringContaining('does not apply'),
  });
});

test.each([
  ['denied', refuse],
  ['mutated', label],
  ['fault', () => ({ fault: 'it trapped' })],
])('monitor mode lets a request pass unchanged, and reports it as %s', async (result, guest) => {
  const answer = await admit(policy('a', { mode: 'monitor', mutating: true }), guest);
  expect(answer).toMatchObject({ allowed: true, steps: undefined, samples: [{ result }] });
  expect(answer).not.toHaveProperty('status');
});

test("failurePolicy excuses an absent sandbox, but never a guest's fault", async () => {
  const down = () => Promise.reject(new Error('no service answers'));
  const ignoring = policy('a', { failurePolicy: 'Ignore' });
  expect((await admit(policy('a'), down)).status).toMatchObject({
    code: 500,
    message: expect.stringContaining('no service answers'),
  });
  expect(await admit(ignoring, down)).toMatchObject({ allowed: true, auditAnnotations: { 'a/failed-open': 'true' } });
  expect(await admit(ignoring, () => ({ fault: 'it trapped' }))).toMatchObject({
    allowed: false,
    status: { code: 500, message: 'internal server error: Wasm policy "a": it trapped' },
  });
});

test("a call gets the policy's timeout, or what is left of the review's", async () => {
  const text = policy('a', { timeoutSeconds: 30 });
  expect((await admit(text, accept)).calls[0].timeoutMs).toBe(30_000);
  expect(
    (await admit(text, accept, podRequest(), { deadline: performance.now() + 20_000 })).calls[0].timeoutMs,
  ).toBeLessThanOrEqual(20_000);
  expect(await admit(text, accept, podRequest(), { deadline: 0 })).toMatchObject({ allowed: false, calls: [] });
});

test('rules, selectors and matchConditions choose the policies', async () => {
  const text = [
    policy('all'),
    policy('condition', { matchConditions: [{ name: 'c', expression: "request.userInfo.username == 'bob'" }] }),
    policy('namespace', { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'shop' } } }),
    policy('object', { objectSelector: { matchLabels: { a: 'b' } } }),
    policy('rule', { rules: [{ ...POD_RULE, resources: ['services'] }] }),
  ].join('');
  const called = async (request) => (await admit(text, accept, request)).calls.map(({ policy }) => policy);
  expect(await called(podRequest())).toEqual(['all']);
  const matching = podRequest(
    { metadata: { labels: { a: 'b' } } },
    { namespace: 'shop', userInfo: { username: 'bob' } },
  );
  expect(await called(matching)).toEqual(['all', 'condition', 'namespace', 'object']);
});

test('an AdmissionPolicy sees only its own namespace', async () => {
  const text = policy('a', { rules: [{ ...POD_RULE, resources: ['pods', 'nodes'] }] }, 'shop');
  const node = { namespace: undefined, resource: { group: '', version: 'v1', resource: 'nodes' } };
  expect((await admit(text, refuse, podRequest({}, { namespace: 'shop' }))).status.message).toBe('shop/a says no');
  expect((await admit(text, refuse)).allowed).toBe(true);
  expect((await admit(text, refuse, podRequest({}, node))).allowed).toBe(true);
});

test("a guest's words about a Secret reach the caller, and not the observer", async () => {
  const request = podRequest({}, { resource: { group: '', version: 'v1', resource: 'secrets' } });
  expect(await admit(policy('a', { rules: [{ ...POD_RULE, resources: ['secrets'] }] }), refuse, request)).toMatchObject(
    {
      status: { message: 'a says no' },
      calls: [{ confidential: true }],
      samples: [{ result: 'denied', message: undefined }],
    },
  );
});
