import type { KubeObject } from '@usher/api';
import { configurationFromText } from '@usher/dialects';
import { filesInventory } from '@usher/inventory';
import { documents, POD_RULE, podPolicy, podRequest } from '@usher/testing';
import { expect, test, vi } from 'vitest';
import { compileAudit, judgeBy, type AuditPorts } from './judge.ts';

const PODS = { group: '', version: 'v1', resource: 'pods', kind: 'Pod', namespaced: true, verbs: [] };
const POD = podRequest()['object'] as KubeObject;
const { signal } = new AbortController();

const compiled = async (text: string, ports: AuditPorts = {}) =>
  compileAudit(await configurationFromText(text, 'repository'), 'one', { clock: () => 0, ...ports });
const findingsOf = async (text: string, ports?: AuditPorts) =>
  (await compiled(text, ports)).findings(POD, PODS, signal);

const kyverno = (name: string, validation: object, spec: object = {}, annotations: object = {}) =>
  documents({
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ValidatingPolicy',
    metadata: { name, annotations },
    spec: {
      validationActions: ['Deny'],
      matchConstraints: { resourceRules: [POD_RULE] },
      validations: [validation],
      ...spec,
    },
  });

const wasm = (name: string, spec: object = {}, annotations: object = {}) =>
  documents({
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name, annotations },
    spec: { module: 'file:///a.wasm', rules: [POD_RULE], ...spec },
  });

test('every policy has its say, even after one has refused', async () => {
  const callWasm = async () => ({ accepted: false, message: 'the guest objects' });
  const annotations = { 'io.kubewarden.policy.severity': 'high', 'usher/category': 'Mine' };
  const text =
    podPolicy('a', 'false', 'no') +
    podPolicy('b', 'true') +
    podPolicy('c', 'object.nothing == 1') +
    podPolicy('d', 'false').replace('Deny', 'Warn') +
    wasm('guest', {}, annotations) +
    wasm('mutator', { mutating: true });
  const findings = await findingsOf(text, { callWasm });
  expect(findings.toSorted((a, b) => a.policy.localeCompare(b.policy))).toMatchObject([
    { result: 'fail', message: 'no', rule: 'a.static.k8s.io', properties: { action: 'Deny' } },
    { result: 'pass' },
    { result: 'error', message: expect.stringContaining('nothing') },
    { result: 'fail', properties: { action: 'Warn' } },
    { policy: 'guest', result: 'fail', severity: 'high', category: 'Mine' },
    { policy: 'mutator', result: 'fail' },
  ]);
});

test('it says which policies it passes over, and calls none of them', async () => {
  const webhook = { name: 'a.example.com', clientConfig: { url: 'https://127.0.0.1:1' }, rules: [POD_RULE] };
  const who = { variables: [{ name: 'who', expression: 'request.userInfo.username' }] };
  const text =
    podPolicy('variable', "variables.who == 'jane'", 'no', who) +
    podPolicy('condition', 'false', 'no', {
      matchConditions: [{ name: 'a', expression: "request.?userInfo.?username.orValue('') != 'a'" }],
    }) +
    podPolicy('asks', "authorizer.path('/').check('get').allowed()") +
    podPolicy('updates', 'false', 'no', {
      matchConstraints: { resourceRules: [{ ...POD_RULE, operations: ['UPDATE'] }] },
    }) +
    kyverno('personal', { expression: "variables.who == 'jane'" }, who) +
    kyverno('foreground', { expression: 'false' }, { evaluation: { background: { enabled: false } } }) +
    wasm('shy', { backgroundAudit: false }) +
    wasm('loud', { sideEffects: 'NoneOnDryRun' }) +
    documents({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'hooks' },
      webhooks: [{ ...webhook, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
    });
  const callWasm = vi.fn();
  const policies = await compiled(text, { callWasm });
  expect(Object.fromEntries(policies.passedOver.map(({ name, reason }) => [name.split('.')[0], reason]))).toEqual({
    ...Object.fromEntries(
      ['variable', 'condition', 'asks', 'personal'].map((name) => [name, 'it depends on who asks']),
    ),
    updates: 'it has no rule for CREATE',
    foreground: 'it asks to be left out',
    shy: 'it asks to be left out',
    loud: 'it has side effects',
    'hooks/a': 'it is a webhook',
  });
  expect([policies.rules, await policies.findings(POD, PODS, signal)]).toEqual([[], []]);

  const beside = await findingsOf(text + podPolicy('plain', 'true'), { callWasm });
  expect(beside.map(({ result }) => result)).toEqual(['pass', 'skip', 'skip', 'skip', 'skip']);
  expect(callWasm).not.toHaveBeenCalled();
});

test('a policy that names the user only in its message is audited', async () => {
  const validations = [{ expression: 'false', messageExpression: "'not you, ' + request.userInfo.username" }];
  expect(await findingsOf(podPolicy('a', '', '', { validations }))).toMatchObject([
    { message: 'not you, usher-auditor' },
  ]);
});

test("a format's own severity and scoring hold, but for a severity that no report may have", async () => {
  const annotations = { 'policies.kyverno.io/scored': 'false', 'policies.kyverno.io/severity': 'dire' };
  const background = { evaluation: { admission: { enabled: false } } };
  const findings = await findingsOf(kyverno('a', { expression: 'false' }, background, annotations));
  expect(findings).toMatchObject([{ result: 'warn', severity: undefined }]);
});

test('it reads from a server, but posts nothing', async () => {
  const outside = vi.fn(async () => ({ answer: { status: 200, body: { ok: true } } }));
  const text =
    kyverno('gets', { expression: "http.Get('https://127.0.0.1:1/').ok == true" }) +
    kyverno('posts', { expression: "http.Post('https://127.0.0.1:1/', {'a': 'b'}).ok == true" });
  const findings = await findingsOf(text, { outside });
  expect(Object.fromEntries(findings.map(({ policy, result }) => [policy, result]))).toEqual({
    gets: 'pass',
    posts: 'skip',
  });
  expect(outside).toHaveBeenCalledTimes(1);
});

test("a Secret's value never enters a report", async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, data: { key: 'c2VjcmV0' } };
  const messageExpression = "string(resource.Get('v1', 'secrets', 'default', 'a').data.key)";
  const findings = await findingsOf(kyverno('a', { expression: 'false', messageExpression }), {
    inventory: filesInventory([secret]),
  });
  expect(findings).toMatchObject([{ result: 'fail', message: 'the message is hidden, since a Secret was read' }]);
});

test.each([
  ['true', 'false', true],
  ['false', 'false', false],
  ['false', 'true', false],
])('from %s to a candidate with %s, newly failing is %s', async (before, after, newlyFails) => {
  const [live, candidate] = [await compiled(podPolicy('a', before)), await compiled(podPolicy('a', after))];
  const verdict = await judgeBy(live, candidate, async () => false).judge(POD, PODS, signal);
  expect(verdict).toMatchObject({ newlyFails, findings: [{ result: before === 'true' ? 'pass' : 'fail' }] });
});
