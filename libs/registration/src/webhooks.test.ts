import { configurationFromText } from '@usher/dialects';
import { documents, POD_RULE, podPolicy } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { describeGap, findGaps } from './coverage.ts';
import { defaultExemptions } from './exemptions.ts';
import { hooksOf } from './hooks.ts';
import { registeredIn } from './live.ts';
import { webhookConfigurations } from './webhooks.ts';

const target = { name: 'usher', endpoint: { url: 'https://127.0.0.1:8443' }, exemptions: defaultExemptions('own') };
const PODS = { ...POD_RULE, scope: '*' };

const policy = (name: string, match: object, spec: object = {}) =>
  podPolicy(name, 'true', name, { matchConstraints: { resourceRules: [POD_RULE], ...match }, ...spec });
const on = (fields: object, name = 'a') => policy(name, { resourceRules: [{ ...POD_RULE, ...fields }] });

const webhooks = (half: string, ...all: object[]) =>
  documents({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${half}WebhookConfiguration`,
    metadata: { name: 'hooks.static.k8s.io' },
    webhooks: all.map((fields, index) => ({
      name: `h${index}.example.com`,
      clientConfig: { url: 'https://127.0.0.1:1' },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      rules: [POD_RULE],
      ...fields,
    })),
  });

async function printed(text: string) {
  return registeredIn(webhookConfigurations(await configurationFromText(text), target));
}

describe('the printed webhooks', () => {
  test('repeat each rule once, without those that another includes', async () => {
    const scoped = { apiGroups: ['example.com'], apiVersions: ['v2'], resources: ['things'], scope: 'Cluster' };
    const text = on({ operations: ['CREATE'] }) + on({ resourceNames: ['one'] }, 'b') + on({}, 'c') + on(scoped, 'd');
    expect(await printed(text)).toMatchObject({ mutate: [], validate: [{ rules: [PODS, { ...PODS, ...scoped }] }] });
  });

  test('leave out a policy that has no binding', async () => {
    const [, unbound = ''] = on({}).split('---');
    expect((await printed(unbound)).validate).toEqual([]);
  });

  test('are as strict as the strictest hook', async () => {
    const lax = policy('a', { matchPolicy: 'Exact' }, { failurePolicy: 'Ignore' });
    expect((await printed(lax)).validate).toMatchObject([{ matchPolicy: 'Exact', failurePolicy: 'Ignore' }]);
    expect((await printed(lax + on({}, 'b'))).validate).toMatchObject([
      { matchPolicy: 'Equivalent', failurePolicy: 'Fail' },
    ]);
    expect((await printed(on({}).replace('"Deny"', '"Audit"'))).validate).toMatchObject([{ failurePolicy: 'Ignore' }]);
  });

  test('allow for the calls behind them', async () => {
    const twice = { timeoutSeconds: 6, reinvocationPolicy: 'IfNeeded', sideEffects: 'NoneOnDryRun' };
    const text =
      webhooks('Mutating', twice, { timeoutSeconds: 3 }) + webhooks('Validating', { timeoutSeconds: 20 }, {});
    expect(await printed(text)).toMatchObject({
      mutate: [{ ...twice, timeoutSeconds: 17 }],
      validate: [{ timeoutSeconds: 22, sideEffects: 'None' }],
    });
    expect((await printed(webhooks('Validating', { timeoutSeconds: 30 }))).validate[0]?.timeoutSeconds).toBe(30);
  });

  test("include a namespace's Wasm policy, for namespaced objects only", async () => {
    const text = documents({
      apiVersion: 'policies.kubewarden.io/v1',
      kind: 'AdmissionPolicy',
      metadata: { name: 'a', namespace: 'team' },
      spec: { module: 'file:///a.wasm', mutating: true, rules: [POD_RULE] },
    });
    expect(await printed(text)).toMatchObject({
      mutate: [{ rules: [{ ...PODS, scope: 'Namespaced' }] }],
      validate: [],
    });
  });
});

describe('what only lenient hooks match', () => {
  const warning = (fields: object, name = 'warn') => on(fields, name).replace('"Deny"', '"Warn"');

  test('has a webhook of its own, which needs no condition while the rules can name it', async () => {
    const { validate } = await printed(
      on({ operations: ['CREATE'] }) + warning({ resources: ['pods', 'podtemplates'] }),
    );
    expect(validate).toMatchObject([
      { name: 'validate.usher.internal', failurePolicy: 'Fail', rules: [{ ...PODS, operations: ['CREATE'] }] },
      {
        name: 'lenient.validate.usher.internal',
        failurePolicy: 'Ignore',
        rules: [
          { ...PODS, operations: ['UPDATE'] },
          { ...PODS, resources: ['podtemplates'] },
        ],
      },
    ]);
    expect(validate[1]).not.toHaveProperty('matchConditions');
  });

  test('is a gap once a hook that fails closed matches it too', async () => {
    const registered = await printed(on({}) + warning({ resources: ['services'] }));
    const stricter = await configurationFromText(on({}) + on({ resources: ['services'] }, 'b'));
    expect(findGaps(hooksOf(stricter), registered).map(describeGap)).toEqual([
      expect.stringContaining('CREATE v1 services is allowed while Usher is down'),
    ]);
  });

  test('is a gap when the strict webhook does not send what the lenient one leaves to it', async () => {
    const text = on({}) + warning({ resources: ['*'] });
    const registered = await printed(text);
    registered.validate[0]!.objectSelector = { matchLabels: { a: 'b' } };
    const gaps = findGaps(hooksOf(await configurationFromText(text)), registered);
    expect(gaps.map(({ name }) => name)).toEqual(['a.static.k8s.io', 'warn.static.k8s.io']);
  });
});

describe('coverage', () => {
  const team = (operator: string, ...values: string[]) => ({ matchExpressions: [{ key: 'team', operator, values }] });
  const inNamespace = (name: string) => ({
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
  });
  const custom = { apiGroups: ['example.com'], resources: ['things'] };
  const policies = { apiGroups: ['admissionregistration.k8s.io'], resources: ['validatingadmissionpolicies'] };
  const rules = (...all: object[]) => ({ rules: all.map((fields) => ({ ...PODS, ...fields })) });

  /** The gaps of the printed registration, after `edit` is made to it. */
  async function gaps(text: string, edit: object, isStatic = false) {
    const [webhook] = (await printed(text)).validate;
    const registered = { isStatic, mutate: [], validate: [{ ...webhook!, ...edit }] };
    return findGaps(hooksOf(await configurationFromText(text)), registered).map(describeGap);
  }

  test.each([
    ['wildcards', on({ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*/*'] }), {}],
    ['operations in separate rules', on({}), rules({ operations: ['CREATE'] }, { operations: ['UPDATE'] })],
    ['a scope that the resource always has', on({}), rules({ scope: 'Namespaced' })],
    ['every subresource', on({ resources: ['pods', 'pods/status'] }), rules({ resources: ['pods/*'] })],
    ['an implied selector', policy('a', { objectSelector: team('In', 'x') }), { objectSelector: team('NotIn', 'y') }],
  ])('is whole with %s', async (_, text, edit) => {
    expect(await gaps(text, edit)).toEqual([]);
  });

  test.each([
    ['UPDATE v1 pods is not sent', on({}), rules({ operations: ['CREATE'] })],
    ['v1 pods/status is not sent', on({ resources: ['pods/status'] }), rules({ resources: ['*'] })],
    ['* pods is not sent', on({ apiVersions: ['*'] }), rules({})],
    ['things is not sent', on(custom), rules({ ...custom, scope: 'Namespaced' })],
    ['matchPolicy is Exact', on({}), { matchPolicy: 'Exact' }],
    ['only with the labels team=x', on({}), { namespaceSelector: team('In', 'x') }],
    [
      'only with the labels team=x',
      policy('a', { objectSelector: team('In', 'x', 'y') }),
      { objectSelector: team('In', 'x') },
    ],
    ['the match condition "mine"', on({}), { matchConditions: [{ name: 'mine', expression: 'request.dryRun' }] }],
    ['exempt namespace kube-system', policy('a', inNamespace('kube-system')), {}],
    ['exempt namespace own', policy('a', { ...inNamespace('own'), resourceRules: [{ ...PODS, ...custom }] }), {}],
    ['reaches only a static registration', on(policies), {}],
  ])('reports: %s', async (words, text, edit) => {
    expect(await gaps(text, edit)).toEqual([expect.stringContaining(words)]);
  });

  test('of the six admission kinds is whole with a static registration', async () => {
    expect(await gaps(on(policies), {}, true)).toEqual([]);
  });
});
