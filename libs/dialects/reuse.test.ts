import { expect, test } from 'vitest';
import { loadGroups, ParseCache } from '@usher/manifests';
import { compileAdmission } from './configuration.ts';
import { DIALECTS } from './shares.ts';
import { readConfiguration, writeConfiguration } from './stored.ts';
import { asText, container, judgeBy, pod, policy, requestFor } from './test-support/reviews.ts';

const banning = (name, image, options?) =>
  policy(name, `object.spec.containers.all(c, c.image != '${image}')`, options);

function load(objects, cache, before = '') {
  const files = [{ path: 'p.yaml', bytes: Buffer.from(before + asText(objects)) }];
  const group = { holds: 'repository', controllers: [], files, problems: [], paths: [] };
  return loadGroups({ groups: [group], settings: { kubeConfigFiles: {} }, unreadable: false, cache }, DIALECTS);
}

const throughSnapshot = (configuration) =>
  readConfiguration(JSON.parse(JSON.stringify(writeConfiguration(configuration))), [], () => {});

test.each([
  ['in one process', async (configuration) => configuration],
  ['through a snapshot', throughSnapshot],
])('an edit compiles again what it changes, and no more, %s', async (_, carry) => {
  const cache = new ParseCache();
  const engineOf = async (objects) => compileAdmission(await carry((await load(objects, cache)).configuration));
  const first = await engineOf([banning('a', 'app:1'), banning('b', 'app:1'), banning('c', 'app:1')]);
  const second = await engineOf([
    banning('a', 'app:1'),
    banning('b', 'app:2'),
    banning('c', 'app:1', { actions: ['Warn'] }),
  ]);
  const failures = async (engine) =>
    (await engine.review(requestFor(pod()), 'validate')).violations.map(
      ({ hook, actions }) => `${hook.name} ${actions}`,
    );
  expect(await failures(second)).toEqual(['a Deny', 'c Warn']);
  expect(await failures(first)).toEqual(['a Deny', 'b Deny', 'c Deny']);
  expect(second.hooks.map((hook, index) => hook === first.hooks[index])).toEqual([true, false, false]);
});

test('a document that has only moved has its new position, and its problems again', async () => {
  const cache = new ParseCache();
  const objects = [banning('a', 'x'), policy('b', 'objet')];
  const [first, second] = [await load(objects, cache), await load(objects, cache, '\n\n')];
  expect(first.problems).not.toEqual([]);
  expect(second.problems).toEqual(first.problems.map((problem) => ({ ...problem, line: problem.line + 2 })));
  const [resource] = first.partial.resources;
  expect(second.locate(resource).line).toBe(first.locate(resource).line + 2);
});

test('policies that differ only in a field or a constant keep their own verdicts', async () => {
  const tests = ["name == 'web'", "name == 'shop'", "namespace == 'web'", "namespace == 'shop'", "name == 'name'"];
  // The first few of a shape have code of their own.
  const others = Array.from({ length: 10 }, (_, index) => policy(`a${index}`, `object.metadata.name == 'a${index}'`));
  const judge = await judgeBy([
    ...others,
    ...tests.map((test, index) => policy(`p${index}`, `object.metadata.${test}`)),
  ]);
  expect((await judge(pod())).violations.map(({ hook }) => hook.name).slice(10)).toEqual(['p1', 'p2', 'p4']);
});

test('a shared test is judged anew for each request, and each policy pays for it', async () => {
  // About 0.6 million for 280 containers, of a policy's ten.
  const costly = 'object.spec.containers.all(a, object.spec.containers.all(b, a.image == b.image))';
  const variables = [{ name: 'same', expression: costly }];
  const judge = await judgeBy([
    policy('a-once', costly),
    policy('b-ten-times', Array(10).fill(costly)),
    policy('c-thirty-times', Array(30).fill(costly)),
    policy('d-as-a-variable', Array(30).fill('variables.same == true'), { spec: { variables } }),
  ]);
  const many = Array.from({ length: 280 }, (_, index) => container(`c${index}`));
  const failed = async (containers) => [
    ...new Set((await judge(pod({ containers }))).violations.map(({ hook }) => hook.name)),
  ];
  for (let round = 0; round < 2; round++) {
    expect(await failed(many)).toEqual(['c-thirty-times']);
    expect(await failed([container('a'), container('b', { image: 'other' })])).toHaveLength(4);
    expect(await failed([container('a')])).toEqual([]);
  }
});
