import { describe, expect, test } from 'vitest';
import { configurationFromText } from './configuration.ts';
import { readConfiguration, writeConfiguration } from './stored.ts';
import { asText, judgeBy, mutator, pod, policy } from './test-support/reviews.ts';

test('a decision says what each hook evaluated, and what was done about it', async () => {
  const erring = { failurePolicy: 'Ignore', matchConditions: [{ name: 'c', expression: 'object.absent == 1' }] };
  const judge = await judgeBy([
    mutator('mutates', "Object{spec: Object.spec{hostname: 'a'}}"),
    policy('passes', 'true'),
    policy('denies', 'false'),
    policy('warns', 'false', { actions: ['Warn'] }),
    policy('audits', 'false', { actions: ['Audit'] }),
    policy('errs', 'object.absent == 1'),
    policy('errs-in-a-condition', 'false', { spec: erring }),
    policy('does-not-match', 'false', { rule: { resources: ['services'] } }),
  ]);
  const { hooks } = await judge(pod());
  expect(hooks.map(({ hook, evaluation, action }) => `${hook.name} ${evaluation} ${action}`).sort()).toEqual([
    'audits failed audit',
    'denies failed deny',
    'errs error deny',
    'errs-in-a-condition error none',
    'mutates passed mutate',
    'passes passed none',
    'warns failed warn',
  ]);
});

test("a request's independent look-ups wait together, and each is made once", async () => {
  const asking = (name, path) => policy(name, `authorizer.path('${path}').check('get').allowed()`);
  const asked = [];
  let release;
  const allAsked = new Promise((resolve) => (release = resolve));
  // No question is answered until all three have been put.
  const authorize = async ({ nonResourceAttributes: { path } }) => {
    if (asked.push(path) === 3) release();
    return allAsked.then(() => ({ allowed: true }));
  };
  const judge = await judgeBy([asking('a', '/a'), asking('b', '/b'), asking('c', '/c'), asking('d', '/a')], {
    authorize,
  });
  expect((await judge(pod(), {}, { deadline: performance.now() + 20_000 })).allowed).toBe(true);
  expect(asked).toEqual(['/a', '/b', '/c']);
});

describe('a stored configuration', () => {
  const stored = async (holds) =>
    JSON.parse(
      JSON.stringify(
        writeConfiguration(await configurationFromText(asText([policy('p.static.k8s.io', 'true')]), holds)),
      ),
    );
  const read = (value) => readConfiguration(value, [], () => {});

  test.each([
    ['manifests', 1],
    ['repository', 2],
  ])('from %s has format %i, and reads back whole', async (holds, format) => {
    const value = await stored(holds);
    expect(value.format).toBe(format);
    expect(writeConfiguration(await read(value))).toEqual(value);
  });

  test.each([
    ['manifests', (value) => (value.format = 3), 'has format 3'],
    ['manifests', (value) => (value.later = 1), 'has the field "later"'],
    ['manifests', (value) => (value.configuration.later = []), 'has the field "configuration.later"'],
    ['manifests', (value) => (value.configuration.validatingPolicies[0].spec.later = 1), 'has the field "spec.later"'],
    ['repository', (value) => value.requires.push('later'), 'requires "later"'],
    ['repository', (value) => value.requires.push('usher/Later'), 'requires "usher/Later"'],
    [
      'repository',
      (value) => (value.configuration.defaults = { later: true }),
      'has the field "configuration.defaults.later"',
    ],
    ['repository', (value) => (value.configuration.resources[0].kind = 'Later'), 'holds the kind'],
  ])('from %s is refused by name: %#', async (holds, edit, message) => {
    const value = await stored(holds);
    edit(value);
    await expect(read(value)).rejects.toThrow(message);
  });
});
