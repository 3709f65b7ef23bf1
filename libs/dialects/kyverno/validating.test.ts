import { describe, expect, test } from 'vitest';
import { compileAdmission, describeHooks } from '../index.ts';
import { conditions, configurationOf, creation, decide, exception, PODS, validating } from './test-support/policies.ts';

const said = async (...args) => (await decide(...args)).status?.message ?? 'allowed';
const evaluations = ({ hooks }) => hooks.map(({ evaluation, action }) => `${evaluation} ${action}`);
const BROKEN = 'object.absent == 1';

test.each([
  [{ expression: 'false', message: 'no' }, {}, 'Policy p failed: no'],
  [['true', 'false', BROKEN], {}, 'Policy p failed: CEL expression validation failed at index 1'],
  [{ expression: 'false', message: 'no', messageExpression: "'not ' + request.name" }, {}, 'Policy p failed: not web'],
  [
    { expression: 'false', message: 'no', messageExpression: 'string(object.absent)' },
    {},
    'Policy p failed: failed to evaluate message expression: no such key: absent',
  ],
  [BROKEN, {}, 'Policy p error: error: no such key: absent'],
  [BROKEN, { failurePolicy: 'Ignore' }, 'Policy p error: error: no such key: absent'],
  ['true', conditions(BROKEN), 'Policy p error: failed to load context: no such key: absent'],
  ['false', conditions(BROKEN, 'false'), 'allowed'],
  ['true', { variables: [{ name: 'unused', expression: BROKEN }] }, 'allowed'],
  ["request.object.kind == 'Pod' && namespaceObject.metadata.name == 'shop' && oldObject == null", {}, 'allowed'],
  ['time.now() == timestamp(0)', {}, 'allowed'],
])('%j with %j', async (validation, spec, expected) => {
  expect(await said([validating('p', validation, spec)])).toBe(expected);
});

test('an error that Ignore lets through is recorded as one', async () => {
  const decision = await decide([validating('p', 'false', { ...conditions(BROKEN), failurePolicy: 'Ignore' })]);
  expect([decision.allowed, evaluations(decision)]).toEqual([true, ['error none']]);
});

test('denials are joined in name order, with no code; Warn warns and Audit only records', async () => {
  const acting = (name, action) =>
    validating(name, { expression: 'false', message: name }, { validationActions: [action] });
  const decision = await decide([acting('d', 'Audit'), acting('c', 'Warn'), acting('b', 'Deny'), acting('a', 'Deny')]);
  expect(decision.status).toMatchObject({ message: 'Policy a failed: a; Policy b failed: b' });
  expect([decision.status.code, decision.warnings]).toEqual([undefined, ['Policy c failed: c']]);
  expect(evaluations(decision)).toEqual(['failed deny', 'failed deny', 'failed warn', 'failed audit']);
});

test('audit annotations become properties, and reach no answer', async () => {
  const auditAnnotations = [
    { key: 'who', valueExpression: 'request.userInfo.username' },
    { key: 'none', valueExpression: 'null' },
  ];
  const decision = await decide([
    validating('a', 'true', { auditAnnotations }),
    validating('b', 'false', { auditAnnotations }),
  ]);
  expect(decision.hooks.map(({ properties }) => properties)).toEqual([{ who: 'jane' }, { who: 'jane' }]);
  expect(decision.auditAnnotations.size).toBe(0);
});

test('variables of the same text are not shared if they mean something else', async () => {
  const reading = (name, first) => ({
    variables: [
      { name: 'a', expression: first },
      { name: 'b', expression: 'variables.a' },
    ],
  });
  expect(
    await said([
      validating('x', 'variables.b == 1', reading('x', '1')),
      validating('y', 'variables.b == 2', reading('y', '2')),
    ]),
  ).toBe('allowed');
});

test('a namespaced policy judges only its namespace', async () => {
  const policies = [validating('shop/p', 'false')];
  expect(await said(policies)).toMatch(/^Policy p failed/);
  expect(await said(policies, creation('Deployment'))).toMatch(/^Policy p failed/);
  expect(await said(policies, creation('Pod', { namespace: 'other' }))).toBe('allowed');
});

test('resourceNames are prefixes of the generateName of an object without a name', async () => {
  const policies = [
    validating('p', 'false', { matchConstraints: { resourceRules: [{ ...PODS, resourceNames: ['web'] }] } }),
  ];
  const results = [{ name: '', generateName: 'web-1-' }, { name: '', generateName: 'db-' }, { name: 'web-1' }];
  expect(
    await Promise.all(results.map(async (each) => (await decide(policies, creation('Pod', each))).allowed)),
  ).toEqual([false, true, true]);
});

test.each([
  ['admission', [true, false]],
  ['background', [false, true]],
])('with evaluation.%s off', async (which, expected) => {
  const policies = [validating('p', 'false', { evaluation: { [which]: { enabled: false } } })];
  const decisions = [await decide(policies), await decide(policies, creation(), {}, { background: true })];
  expect(decisions.map(({ allowed }) => allowed)).toEqual(expected);
});

describe('autogen', () => {
  const rule = {
    expression: "object.spec.containers[0].image != 'nginx'",
    messageExpression: "object.metadata.namespace + '/' + object.metadata.labels.app + ' object.spec'",
  };
  const resourcesOf = async (spec) =>
    describeHooks(await configurationOf(validating('p', rule, spec)))[0].match.resourceRules.flatMap(
      ({ resources }) => resources,
    );

  test.each([
    ['Pod', 'object.spec'],
    ['Deployment', 'object.spec.template.spec'],
    ['CronJob', 'object.spec.jobTemplate.spec.template.spec'],
  ])('rewrites the text for a %s, but for the namespace', async (kind, literal) => {
    expect(await said([validating('p', rule)], creation(kind))).toBe(`Policy p failed: shop/web ${literal}`);
  });

  test('covers the controllers that are asked for, of a policy on Pods alone', async () => {
    const only = (controllers) => ({ autogen: { podControllers: { controllers } } });
    expect(await resourcesOf({})).toEqual([
      'pods',
      'daemonsets',
      'deployments',
      'replicasets',
      'statefulsets',
      'jobs',
      'cronjobs',
    ]);
    expect(await resourcesOf(only(['jobs', 'unknown']))).toEqual(['pods', 'jobs']);
    expect(await resourcesOf(only([]))).toEqual(['pods']);
    expect(
      await resourcesOf({ matchConstraints: { resourceRules: [PODS], objectSelector: { matchLabels: { a: 'b' } } } }),
    ).toEqual(['pods']);
  });
});

describe('a PolicyException', () => {
  const policy = validating('p', 'object.spec.containers.all(c, c.image in exceptions.allowedImages)');

  test('excuses what its conditions match, from any namespace', async () => {
    const policies = [policy, exception('elsewhere/e', policy, conditions("object.metadata.name == 'web'"))];
    expect((await decide(policies)).hooks).toMatchObject([
      {
        evaluation: 'excepted',
        exception: 'elsewhere/e',
        message: 'rule is skipped due to policy exception: elsewhere/e',
      },
    ]);
    expect((await decide(policies, creation('Pod', { name: 'db' }))).allowed).toBe(false);
  });

  test('with images lets the policy run with them, and no other policy', async () => {
    const other = { ...policy, metadata: { name: 'q' } };
    const decision = await decide([
      policy,
      other,
      exception('a', policy, { images: ['redis'] }),
      exception('b', policy, { images: ['nginx'] }),
    ]);
    expect(decision.hooks.map(({ hook, evaluation }) => `${hook.name} ${evaluation}`).sort()).toEqual([
      'p passed',
      'q failed',
    ]);
  });

  test('of the highest priority says whether it is reported as a pass', async () => {
    const passing = exception('z', policy, { reportResult: 'pass' });
    const reportsPass = async () => (await decide([policy, exception('a', policy), passing])).hooks[0].reportsPass;
    expect(await reportsPass()).toBeUndefined();
    passing.metadata.labels = { 'polex.kyverno.io/priority': '1' };
    expect(await reportsPass()).toBe(true);
  });

  test('expires on time', async () => {
    const policies = [policy, exception('e', policy, { expiresAt: '1970-01-01T00:00:01Z' })];
    const at = async (time) => (await decide(policies, creation(), { clock: () => time })).allowed;
    expect([await at(999), await at(1000)]).toEqual([true, false]);
  });

  test('that errs excuses nothing', async () => {
    const broken = exception('e', policy, conditions(BROKEN));
    expect(await said([policy, broken])).toBe('Policy p error: failed to load context: no such key: absent');
    expect(await said([{ ...policy, spec: { ...policy.spec, failurePolicy: 'Ignore' } }, broken])).toMatch(
      /^Policy p failed/,
    );
  });
});

test('an existing violation does not hide a new one in a later validation', async () => {
  const policy = validating(
    'p',
    [
      { expression: "object.spec.containers[0].image != 'nginx'", message: 'image' },
      { expression: '!has(object.spec.hostPID)', message: 'host' },
    ],
    { matchConstraints: { resourceRules: [{ ...PODS, operations: ['CREATE', 'UPDATE'] }] } },
  );
  policy.metadata.annotations = { 'usher/existing-violations': 'allow' };
  const update = (spec) => {
    const { object, ...request } = creation();
    return {
      ...request,
      operation: 'UPDATE',
      oldObject: object,
      object: { ...object, spec: { ...object.spec, ...spec } },
    };
  };
  expect(await said([policy], update({ hostname: 'a' }))).toBe('allowed');
  expect(await said([policy], update({ hostPID: true }))).toBe('Policy p failed: host');
  expect(await said([policy], { ...update({ hostPID: true }), operation: 'CREATE', oldObject: null })).toBe(
    'Policy p failed: image',
  );
});

test("Usher's own exception excuses a Kyverno policy", async () => {
  const spec = { policies: ['p'], match: { names: ['web'] }, expires: '2999-01-01T00:00:00Z', reason: 'a test' };
  const own = { apiVersion: 'usher/v1', kind: 'Exception', metadata: { name: 'e' }, spec };
  expect((await decide([validating('p', 'false'), own])).hooks).toMatchObject([
    { evaluation: 'excepted', exception: 'e' },
  ]);
});

test('a reload keeps a policy compiled, until one of its exceptions changes', async () => {
  const policies = [validating('p', 'false'), validating('q', 'true')];
  const excused = await configurationOf(...policies, exception('e', policies[0]));
  const plain = { ...excused, resources: excused.resources.filter(({ kind }) => kind !== 'PolicyException') };
  const [before, after] = [await compileAdmission(excused), await compileAdmission(plain)];
  expect(after.hooks.map((hook, index) => hook === before.hooks[index])).toEqual([false, true]);
  expect([before, after].map((engine) => engine.review(creation(), 'admit').allowed)).toEqual([true, false]);
});
