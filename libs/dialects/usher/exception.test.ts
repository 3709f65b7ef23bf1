import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { formatProblem } from '@usher/manifests';
import { configurationFromText, describeCoverage, loadText } from '../configuration.ts';
import { writeConfiguration } from '../stored.ts';
import {
  asText,
  controller,
  exception,
  judgeBy,
  mutator,
  NOW,
  ownedBy,
  pod,
  policy,
  workload,
} from '../test-support/reviews.ts';

const NO_HOST_PID = policy('no-host-pid', { expression: '!has(object.spec.hostPID)', message: 'no host PID' });
const BAD = { hostPID: true };
const excusing = (match, more?, options?) =>
  judgeBy([NO_HOST_PID, exception('grace', 'no-host-pid', match, more)], options);

describe('what an exception covers', () => {
  const labels = { labels: { team: 'a' } };
  const condition = (expression) => ({ matchConditions: [{ name: 'c', expression }] });

  test.each([
    [{ namespaces: ['shop'] }, {}, true],
    [{ namespaces: ['sho'] }, {}, false],
    [{ namespaces: ['sh*'] }, {}, true],
    [{ kinds: ['Pod'] }, {}, true],
    [{ kinds: ['Job'] }, {}, false],
    [{ names: ['web'] }, {}, true],
    [{ names: ['we'] }, {}, false],
    [{ names: ['we*'] }, {}, true],
    [{ names: ['web-*'] }, { name: undefined, generateName: 'web-' }, true],
    [{ names: ['web-'] }, { name: undefined, generateName: 'web-' }, false],
    [{ names: ['web'], namespaces: ['other'] }, {}, false],
    [{ objectSelector: { matchLabels: { team: 'a' } } }, labels, true],
    [{ objectSelector: { matchLabels: { team: 'a' } } }, {}, false],
    [condition("request.userInfo.username == 'jane'"), {}, true],
    [condition("request.userInfo.username == 'bob'"), {}, false],
    [condition("object.metadata.labels.team == 'a'"), {}, false],
  ])('%j, for a Pod with %j: %s', async (match, metadata, allowed) => {
    const judge = await excusing(match);
    expect((await judge(pod(BAD, metadata))).allowed).toBe(allowed);
  });

  test('a label that the update removes excuses nothing', async () => {
    const judge = await excusing({ objectSelector: { matchLabels: { team: 'a' } } });
    expect((await judge(pod(BAD), { old: pod({}, labels) })).allowed).toBe(false);
  });

  test('only the policies that it names', async () => {
    const judge = await judgeBy([
      NO_HOST_PID,
      policy('other', 'false'),
      exception('e', 'no-host-pid', { names: ['web'] }),
    ]);
    expect((await judge(pod(BAD))).violations.map(({ hook }) => hook.name)).toEqual(['other']);
  });

  test('a mutation is held back', async () => {
    const labelling = mutator('label', "Object{metadata: Object.metadata{labels: {'seen': 'yes'}}}");
    const judge = await judgeBy([labelling, exception('e', 'label', { names: ['web'] })]);
    expect(await judge(pod())).toMatchObject({ object: pod(), hooks: [{ evaluation: 'excepted', exception: 'e' }] });
    expect((await judge(pod())).object.metadata.labels).toBeUndefined();
    expect((await judge(pod({}, { name: 'other' }))).object.metadata.labels).toEqual({ seen: 'yes' });
  });
});

test('an excused failure is recorded and counted, and a pass is not', async () => {
  const uses = [];
  const judge = await excusing({ names: ['web'] }, {}, { observer: { exception: (name) => uses.push(name) } });
  expect(await judge(pod(BAD))).toMatchObject({
    allowed: true,
    violations: [],
    warnings: [],
    hooks: [{ evaluation: 'excepted', action: 'none', exception: 'grace', message: 'no host PID' }],
  });
  expect((await judge(pod())).hooks).toMatchObject([{ evaluation: 'passed' }]);
  expect(uses).toEqual(['grace']);
});

describe('time', () => {
  const END = Date.parse('2027-03-01T00:00:00Z');
  const FORTNIGHT = 14 * 86_400_000;

  test('one engine warns for two weeks, and denies from the instant of expiry', async () => {
    let now = END - FORTNIGHT - 1;
    const judge = await excusing({ names: ['web'] }, {}, { clock: () => now });
    expect(await judge(pod(BAD))).toMatchObject({ allowed: true, warnings: [] });
    for (now of [END - FORTNIGHT, END - 1]) {
      const warnings = ['the exception "grace" from no-host-pid expires at 2027-03-01T00:00:00Z'];
      expect(await judge(pod(BAD))).toMatchObject({ allowed: true, warnings });
      expect((await judge(pod())).warnings).toEqual([]);
    }
    now = END;
    const { allowed, status } = await judge(pod(BAD));
    expect(allowed).toBe(false);
    expect(status.details.causes[0].message).toContain('the exception "grace" expired at 2027-03-01T00:00:00Z');
  });

  test('a renewal speaks for the one that it follows', async () => {
    const ending = exception('a', 'no-host-pid', { names: ['web'] }, { expires: new Date(NOW + 1).toISOString() });
    const judge = await judgeBy([NO_HOST_PID, ending, exception('b', 'no-host-pid', { names: ['web'] })]);
    expect(await judge(pod(BAD))).toMatchObject({ warnings: [], hooks: [{ exception: 'b' }] });
  });
});

describe("a workload's exception", () => {
  const HASH = { 'pod-template-hash': '5d4f8b9c7d' };
  const podOf = (kind, name, labels = {}) => pod(BAD, { name: `${name}-x7k2p`, labels, ...ownedBy(kind, name) });

  describe.each([
    ['Deployment', podOf('ReplicaSet', 'web-5d4f8b9c7d', HASH), 'replicaset-controller'],
    ['ReplicaSet', podOf('ReplicaSet', 'web'), 'replicaset-controller'],
    ['StatefulSet', podOf('StatefulSet', 'web'), 'statefulset-controller'],
    ['DaemonSet', podOf('DaemonSet', 'web'), 'daemon-set-controller'],
    ['Job', podOf('Job', 'web'), 'job-controller'],
    ['CronJob', podOf('Job', 'web-29979360'), 'job-controller'],
    ['ReplicationController', podOf('ReplicationController', 'web'), 'replication-controller'],
  ])('for a %s', (kind, made, account) => {
    test("covers its controller's Pod, and that alone", async () => {
      const judge = await excusing({ kinds: [kind], names: ['web'] });
      const allowed = async (user, context?) => (await judge(made, { user }, context)).allowed;
      expect(await allowed(controller(account))).toBe(true);
      expect(await allowed('system:kube-controller-manager')).toBe(true);
      expect(await allowed('the audit', { background: true })).toBe(true);
      expect(await allowed('jane')).toBe(false);
      expect(await allowed(controller('cronjob-controller'))).toBe(false);
      expect(await allowed(`system:serviceaccount:shop:${account}`)).toBe(false);
    });
  });

  test.each([
    podOf('ReplicaSet', 'web-shop-5d4f8b9c7d', HASH),
    podOf('ReplicaSet', 'web-canary'),
    podOf('Job', 'web-2'),
    podOf('Job', 'web'),
  ])('does not cover a workload with a like name: %#', async (made) => {
    const judge = await excusing({ kinds: ['Deployment', 'CronJob'], names: ['web'] });
    expect((await judge(made, { user: 'system:kube-controller-manager' })).allowed).toBe(false);
  });

  describe.each([
    ['ReplicaSet', 'web-5d4f8b9c7d', 'Deployment', 'deployment-controller'],
    ['Job', 'web-29979360', 'CronJob', 'cronjob-controller'],
  ])('a %s named %s', (kind, name, owner, account) => {
    const made = (spec, more = {}) => workload(kind, spec, { name, ...ownedBy(owner, 'web'), ...more }, HASH);
    const match = { kinds: [owner], names: ['web'] };

    test('cannot borrow the exception for its Pods', async () => {
      const judge = await excusing(match);
      expect((await judge(made(BAD))).status.message).toContain(`the Pods of this ${kind} would be refused`);
      expect((await judge(made(BAD), { user: controller(account) })).allowed).toBe(true);
      expect((await judge(made({}))).allowed).toBe(true);
      // Its Pods get nothing, and the policy was not asked to judge workloads.
      expect((await judge(made(BAD, { name: 'other' }))).allowed).toBe(true);
    });

    test('reaches Usher', async () => {
      const configuration = await configurationFromText(
        asText([NO_HOST_PID, exception('e', 'no-host-pid', match)]),
        'repository',
      );
      const rules = describeCoverage(configuration).flatMap((hook) => hook.match.resourceRules);
      expect(rules.flatMap(({ resources }) => resources)).toEqual(['pods', 'replicasets', 'jobs']);
    });
  });
});

describe('loading', () => {
  const problemsOf = async (spec) => {
    const text = asText([NO_HOST_PID, exception('e', 'no-host-pid', { names: ['web'] }, spec)]);
    return (await loadText(text, 'p.yaml', 'repository')).problems.map(formatProblem).join('\n');
  };
  const fitsSchema = new Ajv().compile(
    JSON.parse(readFileSync(new URL('../../../schemas/exception.schema.json', import.meta.url), 'utf8')),
  );

  test.each([
    [{ policies: [] }, 'spec.policies: Required value'],
    [{ match: undefined }, 'spec.match: Required value'],
    [{ match: {} }, 'spec.match: Required value'],
    [{ match: { namespaces: [], kinds: ['Pod'] } }, 'spec.match.namespaces: must not be empty'],
    [{ match: { names: null, kinds: ['Pod'] } }, 'spec.match.names: must not be empty'],
    [{ match: { objectSelector: {} } }, 'spec.match.objectSelector: must not be empty'],
    [{ match: { names: ['*-web'] } }, 'a * may stand only at the end'],
    [{ match: { names: ['shop/web'] } }, "must be an object's name alone"],
    [{ match: { kinds: ['pods'] } }, 'must be a kind'],
    [{ match: { namespace: ['shop'] } }, 'did you mean "namespaces"'],
    [{ expires: undefined }, 'spec.expires: Required value'],
    [{ expires: '2027-05-01' }, 'such as "2027-05-01T00:00:00Z"'],
    [{ expires: '2027-03-01T00:00:00' }, 'must be a time with its zone'],
    [{ reason: ' ' }, 'spec.reason: Required value'],
  ])('%j is refused, by the schema too', async (spec, message) => {
    expect(await problemsOf(spec)).toContain(message);
    expect(fitsSchema(JSON.parse(JSON.stringify(exception('e', 'p', { names: ['web'] }, spec))))).toBe(false);
  });

  test.each([
    [{ policies: ['no-host-pdi'] }, 'spec.policies[0]: there is no policy "no-host-pdi" (did you mean "no-host-pid"?)'],
    [{ expires: '2027-02-30T00:00:00Z' }, 'must be a time with its zone'],
    [{ expires: '2027-13-45T00:00:00Z' }, 'must be a time with its zone'],
    [{ match: { matchConditions: [{ name: 'c', expression: 'objet.x' }] } }, 'compilation failed'],
    [
      { match: { matchConditions: [{ name: 'c', expression: "authorizer.path('/').check('get').allowed()" }] } },
      'an exception has no authorizer',
    ],
  ])('%j is refused', async (spec, message) => expect(await problemsOf(spec)).toContain(message));

  test('a whole one fits the schema, and needs a member that knows its kind', async () => {
    const match = {
      namespaces: ['shop'],
      kinds: ['Pod'],
      names: ['web*'],
      objectSelector: { matchExpressions: [{ key: 'a', operator: 'Exists' }] },
      matchConditions: [{ name: 'c', expression: 'true' }],
    };
    expect(fitsSchema(exception('e', 'p', match))).toBe(true);
    const configuration = await configurationFromText(
      asText([NO_HOST_PID, exception('e', 'no-host-pid', match)]),
      'repository',
    );
    expect(writeConfiguration(configuration)).toMatchObject({ format: 2, requires: ['repository', 'usher/Exception'] });
  });
});
