import { describe, expect, test } from 'vitest';
import { container, judgeBy, pod, policy, workload } from './test-support/reviews.ts';

const annotations = { 'usher/existing-violations': 'allow' };
const bad = (name, more = {}) => container(name, { securityContext: { privileged: true }, ...more });
const good = container;
const of = (...containers) => pod({ containers });
const mounting = (name) => container(name, { volumeMounts: [{ name: 'host', mountPath: '/host' }] });
const HOST_VOLUME = { name: 'host', hostPath: { path: '/' } };

const ALL = '(object.spec.containers + object.spec.?initContainers.orValue([]))';
const PRIVILEGED = 'c.?securityContext.?privileged.orValue(false)';
const STYLES = {
  'a fixed message': { expression: `${ALL}.all(c, !${PRIVILEGED})`, message: 'not privileged' },
  'a message that lists': {
    expression: `${ALL}.filter(c, ${PRIVILEGED}).size() == 0`,
    messageExpression: `${ALL}.filter(c, ${PRIVILEGED}).map(c, c.name).join(', ')`,
  },
  'a message that names the first': {
    expression: `!${ALL}.exists(c, ${PRIVILEGED})`,
    messageExpression: `string(${ALL}.filter(c, ${PRIVILEGED})[0].name)`,
  },
};

describe.each(Object.entries(STYLES))('with %s', (_, validation) => {
  test.each([
    ['a finalizer is removed', pod(of(bad('a')).spec, { finalizers: ['a/b'] }), of(bad('a')), true],
    ['a label is added', of(bad('a')), pod(of(bad('a')).spec, { labels: { a: 'b' } }), true],
    ["the bad container's image changes", of(bad('a')), of(bad('a', { image: 'app:2' })), true],
    ['a good container is added', of(bad('a')), of(good('b'), bad('a')), true],
    ['one of two is mended', of(bad('a'), bad('b')), of(good('a'), bad('b')), true],
    ['one of two is removed', of(bad('a'), bad('b')), of(bad('b')), true],
    ['a good object turns bad', of(good('a')), of(bad('a')), false],
    ['a second bad container is added', of(bad('a')), of(bad('a'), bad('b')), false],
    ['a second container turns bad', of(bad('a'), good('b')), of(bad('a'), bad('b')), false],
    ['the fault moves to another container', of(bad('a'), good('b')), of(good('a'), bad('b')), false],
    ['one is added as the first changes', of(bad('a')), of(bad('a', { image: 'app:2' }), bad('b')), false],
    ['a bad init container is added', of(bad('a')), pod({ containers: [bad('a')], initContainers: [bad('i')] }), false],
  ])('%s', async (_, old, updated, allowed) => {
    const judge = await judgeBy([policy('p', validation, { annotations })]);
    const decision = await judge(updated, { old });
    expect(decision.allowed).toBe(allowed);
    expect(decision.warnings).toHaveLength(allowed ? 1 : 0);
  });
});

const FIXED = STYLES['a fixed message'];

test('what is let through is recorded as a warning, and a creation is still denied', async () => {
  const judge = await judgeBy([policy('p', FIXED, { annotations })]);
  expect(await judge(of(bad('a')), { old: of(bad('a')) })).toMatchObject({
    status: undefined,
    violations: [{ actions: ['Warn'], existing: true }],
    hooks: [{ evaluation: 'failed', action: 'warn' }],
    warnings: ['p lets this update pass only because the object failed it before: not privileged'],
  });
  expect((await judge(of(bad('a')))).allowed).toBe(false);
});

test('it holds by annotation or by default, for each policy apart', async () => {
  const deniers = async (objects, defaults?) => {
    const { violations } = await (await judgeBy(objects, { defaults }))(of(bad('a')), { old: of(bad('a')) });
    return violations.filter(({ actions }) => actions.includes('Deny')).map(({ hook }) => hook.name);
  };
  const strict = policy('strict', FIXED, { annotations: { 'usher/existing-violations': 'deny' } });
  const all = [policy('lenient', FIXED, { annotations }), policy('plain', FIXED), strict];
  expect(await deniers(all)).toEqual(['plain', 'strict']);
  expect(await deniers(all, { existingViolations: 'allow' })).toEqual(['strict']);
});

test.each([
  [
    'another validation fails',
    [FIXED, '!has(object.spec.hostPID)'],
    of(bad('a')),
    pod({ ...of(bad('a')).spec, hostPID: true }),
  ],
  [
    'one validation fails for a second cause',
    `!has(object.spec.hostPID) && ${FIXED.expression}`,
    pod({ hostPID: true }),
    pod({ hostPID: true, containers: [good('app'), bad('b')] }),
  ],
  [
    'a second bad label is added',
    "object.metadata.labels.all(key, key.startsWith('ok'))",
    pod({}, { labels: { a: '' } }),
    pod({}, { labels: { a: '', b: '' } }),
  ],
  [
    'a second bad port is added',
    'object.spec.containers.all(c, c.ports.all(p, p.containerPort > 1024))',
    of(good('a', { ports: [{ containerPort: 80 }] })),
    of(good('a', { ports: [{ containerPort: 80 }, { containerPort: 443 }] })),
  ],
  [
    'a number in the message grows',
    { expression: 'object.spec.priority < 5', messageExpression: 'string(object.spec.priority)' },
    pod({ priority: 6 }),
    pod({ priority: 9 }),
  ],
  [
    'a second container breaks a rule that needs its volumes',
    'object.spec.containers.all(c, c.?volumeMounts.orValue([]).all(m, !object.spec.volumes.exists(v, v.name == m.name && has(v.hostPath))))',
    pod({ containers: [mounting('a'), good('b')], volumes: [HOST_VOLUME] }),
    pod({ containers: [mounting('a'), mounting('b')], volumes: [HOST_VOLUME] }),
  ],
  [
    "a change of the Pod's own field turns a second container bad",
    'object.spec.containers.all(c, c.?securityContext.?runAsUser.orValue(object.spec.securityContext.runAsUser) > 0)',
    pod({
      containers: [good('a', { securityContext: { runAsUser: 0 } }), good('b')],
      securityContext: { runAsUser: 1 },
    }),
    pod({
      containers: [good('a', { securityContext: { runAsUser: 0 } }), good('b')],
      securityContext: { runAsUser: 0 },
    }),
  ],
  [
    'it does so beside a bad init container',
    `${ALL}.all(c, c.?securityContext.?runAsUser.orValue(object.spec.securityContext.runAsUser) > 0)`,
    pod({ initContainers: [good('i', { securityContext: { runAsUser: 0 } })], securityContext: { runAsUser: 1 } }),
    pod({ initContainers: [good('i', { securityContext: { runAsUser: 0 } })], securityContext: { runAsUser: 0 } }),
  ],
  ['the rule is against updates', "request.operation != 'UPDATE'", pod(), pod({ hostname: 'new' })],
  [
    'the rule is about the old object',
    "oldObject == null || oldObject.metadata.name != 'web'",
    pod(),
    pod({ hostname: 'new' }),
  ],
  ['the rule is about who asks', "request.userInfo.username == 'admin'", pod(), pod({ hostname: 'new' })],
  [
    'there are too many changes to try',
    FIXED,
    of(bad('a')),
    of(bad('a'), ...Array.from({ length: 65 }, (_, i) => good(`c${i}`))),
  ],
])('an update is denied when %s', async (_, validation, old, updated) => {
  const judge = await judgeBy([policy('p', validation, { annotations })]);
  expect((await judge(updated, { old })).allowed).toBe(false);
});

test('of several demands with one message, a second may not go missing', async () => {
  const demands = "['team', 'example.com/owner'].all(key, key in object.metadata.labels)";
  const judge = await judgeBy([policy('p', demands, { annotations })]);
  const old = pod({}, { labels: { 'example.com/owner': 'a', own: 'b' } });
  expect((await judge(pod({}, { labels: { own: 'b' } }), { old })).allowed).toBe(false);
  expect((await judge(pod({}, { labels: { 'example.com/owner': 'a' } }), { old })).allowed).toBe(true);
});

test('a rule about who asks is one wherever the policy asks', async () => {
  const spec = { matchConditions: [{ name: 'others', expression: "request.userInfo.username != 'admin'" }] };
  const judge = await judgeBy([policy('protect', 'false', { spec })], { defaults: { existingViolations: 'allow' } });
  expect((await judge(pod({ hostname: 'new' }), { old: pod() })).allowed).toBe(false);
});

test("an expression's error counts as a failure, and a look-up's does not", async () => {
  const sloppy = await judgeBy([policy('p', "object.metadata.labels.team != ''", { annotations })]);
  expect((await sloppy(pod({ hostname: 'new' }), { old: pod() })).allowed).toBe(true);
  const cluster = { namespace: () => Promise.reject(new Error('down')) };
  const blind = await judgeBy([policy('p', 'has(namespaceObject.metadata.labels)', { annotations })], { cluster });
  expect((await blind(pod({ hostname: 'new' }), { old: pod() })).allowed).toBe(false);
});

test("a workload's template may change, but not for the worse", async () => {
  const judge = await judgeBy([policy('p', FIXED, { annotations: { ...annotations, 'usher/workloads': 'true' } })]);
  const deployment = (...containers) => workload('Deployment', { containers });
  const old = deployment(bad('a'));
  expect(await judge(deployment(bad('a', { image: 'app:2' })), { old })).toMatchObject({
    allowed: true,
    warnings: [expect.stringContaining('its new Pods will be refused')],
  });
  expect((await judge(deployment(bad('a'), bad('b')), { old })).allowed).toBe(false);
});
