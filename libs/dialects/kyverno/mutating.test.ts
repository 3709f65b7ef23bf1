import { expect, test } from 'vitest';
import { conditions, creation, decide, exception, mutating } from './test-support/policies.ts';

const label = (key, value) => `[JSONPatch{op: 'add', path: '/metadata/labels/${key}', value: ${value}}]`;
const labelsAfter = async (...policies) => (await decide(policies)).object.metadata.labels;
const COUNT = 'string(object.metadata.labels.size())';
const BROKEN = label('x', 'object.absent');

test('each mutation sees the last, policies run once in name order, and variables keep their first value', async () => {
  const variables = [{ name: 'count', expression: COUNT }];
  const first = mutating(
    'a',
    [label('one', 'variables.count'), label('two', COUNT), label('three', 'variables.count')],
    { variables },
  );
  const second = mutating('b', label('four', 'variables.count'), {
    variables,
    reinvocationPolicy: 'IfNeeded',
    ...conditions("variables.count == '4'"),
  });
  expect(await labelsAfter(second, first)).toEqual({ app: 'web', one: '1', two: '2', three: '1', four: '4' });
});

test('a failed test skips only its mutation', async () => {
  const tested =
    "[JSONPatch{op: 'test', path: '/kind', value: 'Job'}, JSONPatch{op: 'remove', path: '/metadata/labels'}]";
  expect(await labelsAfter(mutating('p', [tested, label('a', "'b'")]))).toEqual({ app: 'web', a: 'b' });
});

test("an error drops the policy's changes under Ignore, and denies under Fail", async () => {
  expect(await labelsAfter(mutating('p', [label('a', "'b'"), BROKEN], { failurePolicy: 'Ignore' }))).toEqual({
    app: 'web',
  });
  const error = 'failed to evaluate policy: no such key: absent';
  expect((await decide([mutating('p', BROKEN), mutating('q', BROKEN)])).status.message).toBe(
    `Resource: shop/web, Kind: Pod, Errors: [Policy p: ${error} Policy q: ${error}]`,
  );
});

test('an exception skips it', async () => {
  const policy = mutating('p', label('a', "'b'"));
  expect(await labelsAfter(policy, exception('e', policy))).toEqual({ app: 'web' });
});

test('only useServerSideApply replaces an atomic field', async () => {
  const tolerate = "Object{spec: Object.spec{tolerations: [Object.spec.tolerations{key: 'a'}]}}";
  expect((await decide([mutating('p', tolerate)])).status.message).toContain('may not mutate atomic');
  const decision = await decide([mutating('p', tolerate, { evaluation: { useServerSideApply: true } })]);
  expect(decision.object.spec.tolerations).toEqual([{ key: 'a' }]);
});

test('autogen nests an apply configuration under the template, and leaves a JSON patch as it is', async () => {
  const pull =
    'Object {spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, tty: true})}}';
  const policies = [
    mutating(
      'p',
      [pull, "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'a': 'b'}}]"],
      conditions("object.metadata.labels.app == 'web'"),
    ),
  ];
  const [deployment, cronJob] = await Promise.all(
    ['Deployment', 'CronJob'].map(async (kind) => (await decide(policies, creation(kind))).object),
  );
  const containers = [{ name: 'app', image: 'nginx', tty: true }];
  expect(deployment).toMatchObject({ metadata: { labels: { a: 'b' } }, spec: { template: { spec: { containers } } } });
  expect(cronJob.spec.jobTemplate.spec.template.spec).toEqual({ containers });
});
