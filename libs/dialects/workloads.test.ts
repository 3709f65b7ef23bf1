import { describe, expect, test } from 'vitest';
import { configurationFromText, describeCoverage, loadText } from './configuration.ts';
import { writeConfiguration } from './stored.ts';
import { asText, container, exception, judgeBy, mutator, policy, workload } from './test-support/reviews.ts';

const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job', 'CronJob'];
const ON = { 'usher/workloads': 'true' };
const BAD = { hostPID: true };
const noHostPid = (options = {}) =>
  policy('no-host-pid', { expression: '!has(object.spec.hostPID)', message: 'no host PID' }, options);

describe.each(KINDS)('a %s', (kind) => {
  test('is denied for its Pod, and only when that is asked for', async () => {
    const judge = await judgeBy([noHostPid({ annotations: ON })]);
    const { status, violations } = await judge(workload(kind, BAD));
    expect(status).toMatchObject({ code: 422, details: { name: 'web', kind: `${kind.toLowerCase()}s` } });
    expect(status.message).toMatch(
      new RegExp(`^the Pods of this ${kind} would be refused: .*'no-host-pid'.*no host PID$`),
    );
    expect(violations).toMatchObject([{ ofPod: true, message: 'no host PID' }]);
    expect(await judge(workload(kind))).toMatchObject({ allowed: true, hooks: [{ evaluation: 'passed' }] });
    expect(await (await judgeBy([noHostPid()]))(workload(kind, BAD))).toMatchObject({ allowed: true, hooks: [] });
  });

  test('may be updated while its template stays', async () => {
    const judge = await judgeBy([noHostPid({ annotations: ON })]);
    const old = workload(kind, BAD);
    expect((await judge(workload(kind, BAD, { labels: { a: 'b' } }), { old })).allowed).toBe(true);
    expect((await judge(workload(kind, { ...BAD, hostname: 'new' }), { old })).allowed).toBe(false);
  });

  test('is excused by its own name', async () => {
    const judge = await judgeBy([
      noHostPid({ annotations: ON }),
      exception('e', 'no-host-pid', { kinds: [kind], names: ['web'] }),
    ]);
    expect(await judge(workload(kind, BAD))).toMatchObject({ allowed: true, hooks: [{ exception: 'e' }] });
    expect((await judge(workload(kind, BAD, { name: 'other' }))).allowed).toBe(false);
  });
});

test('the default holds for each policy that does not opt out', async () => {
  const defaults = { workloads: true };
  const allowed = async (annotations) =>
    (await (await judgeBy([noHostPid({ annotations })], { defaults }))(workload('Job', BAD))).allowed;
  expect([await allowed(undefined), await allowed({ 'usher/workloads': 'false' })]).toEqual([false, true]);
});

test('the Pod is defaulted and mutated first, and the workload is left as it is', async () => {
  const needs =
    "object.spec.containers.all(c, c.imagePullPolicy == 'IfNotPresent') && object.spec.priorityClassName == 'low'";
  const mending = mutator('mend', "Object{spec: Object.spec{priorityClassName: 'low'}}");
  const deployment = workload('Deployment');
  const decision = await (await judgeBy([policy('needs', needs, { annotations: ON }), mending]))(deployment);
  expect(decision.allowed).toBe(true);
  expect(decision.object).toBe(deployment);
  expect((await (await judgeBy([policy('needs', needs, { annotations: ON })]))(deployment)).allowed).toBe(false);
});

test("the Pod is sent by its controller, and has the template's labels", async () => {
  const spec = { matchConditions: [{ name: 'c', expression: "object.metadata.labels.app == 'web'" }] };
  const told = { expression: 'false', messageExpression: 'string(request.userInfo.username)' };
  const judge = await judgeBy([policy('who', told, { annotations: ON, spec })]);
  expect((await judge(workload('DaemonSet'))).violations[0].message).toMatch(/:daemon-set-controller$/);
});

test('a warning stays a warning, and a failure of both is stated once', async () => {
  const warning = await (await judgeBy([noHostPid({ annotations: ON, actions: ['Warn'] })]))(workload('Job', BAD));
  expect(warning).toMatchObject({ allowed: true, warnings: [expect.stringMatching(/^for the Pods of this Job: /)] });
  const rule = { apiGroups: ['*'], resources: ['*'] };
  const both = await (await judgeBy([policy('never', 'false', { annotations: ON, rule })]))(workload('Job'));
  expect(both.violations).toHaveLength(1);
});

test('a workload without a template is left to the server', async () => {
  const judge = await judgeBy([noHostPid({ annotations: ON })]);
  expect((await judge({ ...workload('Deployment'), spec: {} })).allowed).toBe(true);
  expect((await judge(workload('Deployment', { containers: [container('a'), null], ...BAD }))).allowed).toBe(false);
});

test("the registration gets every workload, without the Pod's selector, and older members refuse the version", async () => {
  const [first, binding] = noHostPid({ annotations: ON });
  first.spec.matchConstraints.objectSelector = { matchLabels: { app: 'web' } };
  const configuration = await configurationFromText(asText([first, binding]), 'repository');
  const [, { match }] = describeCoverage(configuration);
  expect(match.objectSelector).toBeUndefined();
  expect(match.resourceRules.flatMap(({ resources }) => resources).sort()).toEqual(
    KINDS.map((kind) => `${kind.toLowerCase()}s`).sort(),
  );
  expect(writeConfiguration(configuration).requires).toContain('workloads');
});

test.each([
  [{ 'usher/workloads': 'yes' }, 'write "true" or "false"'],
  [{ 'usher/workload': 'true' }, 'did you mean "usher/workloads"?'],
])('%j gets a warning', async (annotations, hint) => {
  const { problems } = await loadText(asText([noHostPid({ annotations })]), 'p.yaml', 'repository');
  expect(problems).toMatchObject([{ severity: 'warning', hint }]);
});
