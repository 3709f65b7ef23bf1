// What the engine applies around every format, tried with each of them.
import { filesInventory } from '@usher/inventory';
import { describe, expect, test } from 'vitest';
import * as gatekeeper from './gatekeeper/test-support/policies.ts';
import * as kyverno from './kyverno/test-support/policies.ts';
import { loadText } from './configuration.ts';
import {
  asText,
  container,
  controller,
  exception,
  judgeBy,
  ownedBy,
  pod,
  policy,
  workload,
} from './test-support/reviews.ts';

const RULE = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['pods'] };
const VALIDATION = { expression: 'object.spec.containers.all(c, !has(c.stdin))', message: 'no stdin' };
const CONSTRAINT = gatekeeper.constraint({ match: gatekeeper.ofKind('Pod') }, 'p');
const onPods = { matchConstraints: { resourceRules: [RULE] } };
const withoutAutogen = { ...onPods, autogen: { podControllers: { controllers: [] } } };
const inRego = (message) =>
  gatekeeper.saying(`c := input.review.object.spec.containers[_]; c.stdin; msg := ${message}`);

const wasm = (annotations?) => ({
  apiVersion: 'policies.kubewarden.io/v1',
  kind: 'ClusterAdmissionPolicy',
  metadata: { name: 'p', annotations },
  spec: { module: 'file://p.wasm', rules: [RULE], mutating: false },
});
const callWasm = async ({ request }) => ({
  accepted: !JSON.parse(request).object.spec.containers.some(({ stdin }) => stdin),
});

const FORMATS = {
  Kubernetes: policy('p', VALIDATION),
  Kyverno: [kyverno.validating('p', VALIDATION, onPods)],
  'Kyverno without autogen': [kyverno.validating('p', VALIDATION, withoutAutogen)],
  'namespaced Kyverno': [kyverno.validating('shop/p', VALIDATION, onPods)],
  'Rego that names the container': [inRego('c.name'), CONSTRAINT],
  'Rego with one message': [inRego('"no stdin"'), CONSTRAINT],
  "Gatekeeper's CEL": [gatekeeper.inCel({ validations: [VALIDATION] }), CONSTRAINT],
  Kubewarden: [wasm({ 'usher/existing-violations': 'allow' })],
};

const bad = (name) => container(name, { stdin: true });
const BAD = { containers: [bad('a')] };

describe.each(Object.entries(FORMATS))('a policy of %s', (_, objects) => {
  const defaults = { workloads: true, existingViolations: 'allow' };

  test("judges a workload, and an exception under its denial's name covers that workload's Pods alone", async () => {
    const grace = exception('grace', 'p', { kinds: ['Deployment'], names: ['web'] });
    const judge = await judgeBy([objects, grace], { defaults, callWasm });
    expect((await judge(workload('Deployment', BAD, { name: 'other' }))).allowed).toBe(false);
    const { allowed, hooks } = await judge(workload('Deployment', BAD));
    expect([allowed, hooks.filter((each) => each.exception)]).toMatchObject([true, [{ exception: 'grace' }]]);
    const made = pod(BAD, { ...ownedBy('ReplicaSet', 'web-5d'), labels: { 'pod-template-hash': '5d' } });
    expect((await judge(made, { user: controller('replicaset-controller') })).allowed).toBe(true);
    expect((await judge(made)).allowed).toBe(false);
  });

  test('lets no ReplicaSet borrow the name of an excused Deployment', async () => {
    const judge = await judgeBy([objects, exception('grace', 'p', { names: ['web'] })], { callWasm });
    const borrower = workload('ReplicaSet', BAD, { name: 'web-5d' }, { 'pod-template-hash': '5d' });
    expect((await judge(borrower)).allowed).toBe(false);
  });

  test('spares an existing violation, but no second one', async () => {
    const judge = await judgeBy([objects], { defaults, callWasm });
    const old = pod({ containers: [bad('a'), container('b')] }, { finalizers: ['a/b'] });
    expect(await judge(pod(old.spec), { old })).toMatchObject({ allowed: true, violations: [{ existing: true }] });
    expect((await judge(pod({ containers: [bad('a'), bad('b')] }), { old })).allowed).toBe(false);
  });
});

describe('an existing violation', () => {
  const defaults = { existingViolations: 'allow' };

  test("hides no failure of a template's other rule", async () => {
    const rego = `package rule
      violation[{"msg": c.name}] { c := input.review.object.spec.containers[_]; c.stdin }
      violation[{"msg": "the hostname is fixed"}] {
        input.review.object.spec.hostname != input.review.oldObject.spec.hostname
      }`;
    const judge = await judgeBy([gatekeeper.template({ rego }), CONSTRAINT], { defaults });
    const old = pod({ ...BAD, hostname: 'old' });
    expect((await judge(pod({ ...BAD, hostname: 'new' }), { old })).status.message).toBe('[p] the hostname is fixed');
  });

  test('is not spared by default under a module, whose rule may be about who asks', async () => {
    const judge = await judgeBy([wasm()], { defaults, callWasm });
    expect((await judge(pod({ ...BAD, hostname: 'new' }), { old: pod(BAD) })).allowed).toBe(false);
  });
});

describe('an exception from one hook leaves the others in force', () => {
  const inShop = (name) => exception('grace', name, { namespaces: ['shop'] });

  test("when a webhook's condition errs", async () => {
    const webhook = (name, more = {}) => ({
      ...{ name, rules: [RULE], sideEffects: 'None', admissionReviewVersions: ['v1'], ...more },
      clientConfig: { url: 'https://127.0.0.1:1/' },
    });
    const webhooks = {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'both' },
      webhooks: [webhook('a.example.com', kyverno.conditions('object.missing == 1')), webhook('b.example.com')],
    };
    const callWebhook = async () => ({ error: 'it is down', code: 503 });
    const { status } = await (await judgeBy([webhooks, inShop('a.example.com')], { callWebhook }))(pod());
    expect(status?.message).toContain('failed calling webhook "b.example.com"');
  });

  const naming = gatekeeper.assign('spec.hostname', 'set', {}, 'naming');

  test.each([
    ['would change the object', 'spec.subdomain'],
    ['cannot be applied', 'spec.containers.image'],
  ])("when one of Gatekeeper's mutators %s", async (_, location) => {
    const judge = await judgeBy([gatekeeper.assign(location, 'x', {}, 'excused'), naming, inShop('excused')]);
    const { allowed, object, hooks } = await judge(pod());
    expect([allowed, object]).toEqual([true, pod({ hostname: 'set' })]);
    expect(hooks.map(({ hook, evaluation }) => `${hook.name} ${evaluation}`)).toEqual([
      'excused excepted',
      'naming passed',
    ]);
  });

  test('when the namespace of two mutators cannot be read', async () => {
    const match = { namespaceSelector: { matchLabels: { team: 'a' } } };
    const mutators = ['a', 'b'].map((name) => gatekeeper.assign(`spec.${name}`, 'x', { match }, name));
    const cluster = { namespace: () => Promise.reject(new Error('down')) };
    expect((await (await judgeBy([mutators, inShop('a')], { cluster }))(pod())).allowed).toBe(false);
  });
});

test("a template's annotation holds for its constraints, unless one has its own", async () => {
  const annotated = (object, value) => ({
    ...object,
    metadata: { ...object.metadata, annotations: { 'usher/workloads': value } },
  });
  const template = annotated(inRego('c.name'), 'true');
  const allowed = async (constraint) => (await (await judgeBy([template, constraint]))(workload('Job', BAD))).allowed;
  expect([await allowed(CONSTRAINT), await allowed(annotated(CONSTRAINT, 'false'))]).toEqual([false, true]);
});

const [POLICY, BINDING] = FORMATS.Kubernetes;

test.each([
  [
    [POLICY, { ...BINDING, metadata: { name: 'p', annotations: { 'usher/workloads': 'true' } } }],
    'put it on the policy',
  ],
  [
    [POLICY, BINDING, { ...FORMATS.Kyverno[0], apiVersion: 'policy.kyverno.io/v1' }],
    'use policies.kyverno.io/v1, or name it in .usherignore',
  ],
  [[{ ...FORMATS.Kyverno[0], apiVersion: 'kyverno.io/v1' }], 'use policies.kyverno.io/v1'],
  [
    [POLICY, BINDING, { ...exception('e', 'p', { names: ['a'] }), apiVersion: 'usher.io/v1' }],
    'use usher/v1, or name it in .usherignore',
  ],
  [[gatekeeper.ALWAYS, gatekeeper.constraint({ match: gatekeeper.ofKind('Deployment') })], 'its group is "apps"'],
])('what would quietly have no effect is named: %#', async (objects, hint) => {
  expect((await loadText(asText(objects), 'p.yaml', 'repository')).problems).toMatchObject([{ hint }]);
});

test.each([
  ['Kyverno', [kyverno.validating('p', "resource.List('v1', 'secrets', 'shop').items.size() == 0")]],
  ['Rego', [gatekeeper.saying('msg := data.inventory.namespace.shop.v1.Secret[_].data.a'), CONSTRAINT]],
])("listing a file's Secrets in %s is told to the log, and lint warns that a cluster's are not", async (_, objects) => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's', namespace: 'shop' }, data: { a: 'Yg==' } };
  const judge = await judgeBy(objects, { inventory: filesInventory([secret]) });
  let sawSecret = false;
  const { allowed } = await judge(pod(), {}, { onSecret: () => (sawSecret = true) });
  expect({ allowed, sawSecret }).toEqual({ allowed: false, sawSecret: true });
  const { problems } = await loadText(asText(objects), 'p.yaml', 'repository');
  expect(problems).toMatchObject([{ severity: 'warning', message: expect.stringContaining('never listed') }]);
});

test("an exception's time may have a space for its T", async () => {
  const allowedUntil = async (expires) => {
    const judge = await judgeBy([FORMATS.Kubernetes, exception('e', 'p', { names: ['web'] }, { expires })]);
    return (await judge(pod(BAD))).allowed;
  };
  expect([await allowedUntil('2027-01-01 01:00:01+01:00'), await allowedUntil('2027-01-01 01:00:00+01:00')]).toEqual([
    true,
    false,
  ]);
});
