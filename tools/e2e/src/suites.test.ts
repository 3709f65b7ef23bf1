import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { documents, podPolicy, replaceFile, runUsher, scratch, start, until, usherPath } from '@usher/testing';
import { describe, expect, it } from 'vitest';

const pod = (spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web' },
  spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
});
const suite = (cases: unknown[], fields = {}) =>
  documents({ apiVersion: 'usher/v1', kind: 'TestSuite', ...fields, cases });
const denyCase = { name: 'host', object: pod({ hostPID: true }), expect: { verdict: 'deny' } };
const POLICIES = podPolicy('no-host', '!has(object.spec.hostPID)', 'no host PID') + podPolicy('untested', 'true');

const folderWith = (text: string, policies = POLICIES) =>
  scratch({ 'policies.yaml': policies, 'tests/suite.yaml': text });
const test = (text: string, ...flags: string[]) => runUsher(['test', folderWith(text), ...flags]);
const testExamples = (cases: unknown[]) => test(suite(cases), '--manifests', 'examples/policies');

it("passes the examples' suites, which make every validation fail", async () => {
  expect(await runUsher(['test', 'examples/policies', '--require-coverage'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/\n\d\d passed, 0 failed\n$/),
  });
});

it('fails each expectation that is not met, and says what happened', async () => {
  const exec = { verb: 'create', resource: 'pods', subresource: 'exec', namespace: 'prod' };
  const wrong = [
    [{ object: pod() }, { verdict: 'deny' }, 'expected deny, got allow'],
    [denyCase, { verdict: 'allow' }, 'denied by pod-security.static.k8s.io: hostNetwork'],
    [denyCase, { verdict: 'deny', message: 'other words' }, 'expected a denial with "other words"'],
    [{ ...denyCase, policy: 'pinned-images' }, { verdict: 'deny' }, 'pinned-images.static.k8s.io matched'],
    [{ object: pod() }, { verdict: 'allow', warnings: ['digest'] }, 'expected a warning with "digest"'],
    [
      { object: pod({ containers: [{ name: 'a', image: 'a' }] }) },
      { verdict: 'allow', warnings: [] },
      'unexpected warning',
    ],
    [{ object: pod() }, { verdict: 'allow', mutated: false }, 'expected no mutation'],
    [
      { object: pod() },
      { verdict: 'allow', object: { spec: { securityContext: null } } },
      'object.spec.securityContext: expected nothing',
    ],
    [{ object: pod() }, { verdict: 'allow', pod: {} }, 'the object creates no Pod'],
    [{ object: pod({ volumes: 'none' }) }, { verdict: 'deny' }, 'the denial comes from an error'],
    [{ authorize: exec }, { verdict: 'no-opinion' }, 'expected no-opinion, got deny'],
    [{ authorize: exec }, { verdict: 'deny', message: 'other words' }, 'expected a reason with'],
  ] as const;
  const { code, stdout } = await testExamples(
    wrong.map(([input, expect], i) => ({ ...input, name: `case ${i}`, expect })),
  );
  expect([code, stdout]).toEqual([1, expect.stringContaining(`0 passed, ${wrong.length} failed`)]);
  stdout
    .split('  FAIL  ')
    .slice(1)
    .forEach((text, i) => expect(text).toContain(wrong[i][2]));
});

it('names the validations that no case made fail', async () => {
  const { code, stdout } = await test(suite([denyCase]));
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/fail:\n.*policies.yaml:6: untested.static.k8s.io validations\[0\]: true\n\n/),
  ]);
  expect(await test(suite([denyCase]), '--require-coverage')).toMatchObject({ code: 1 });
});

it('gives an AuthorizationPolicy its oldObject, and admission its namespaces', async () => {
  const matchConditions = [
    { name: 'held', expression: "oldObject != null && oldObject.spec.?hostname.orValue('') == 'held'" },
  ];
  const guard = {
    apiVersion: 'usher/v1',
    kind: 'AuthorizationPolicy',
    metadata: { name: 'guard' },
    spec: { matchConditions, decision: 'Deny', reason: 'held' },
  };
  const authorize = { verb: 'delete', resource: 'pods', namespace: 'default', name: 'web' };
  const cases = [
    { name: 'held', authorize, oldObject: pod({ hostname: 'held' }), expect: { verdict: 'deny', message: 'held' } },
    { name: 'gone', authorize, expect: { verdict: 'no-opinion' } },
    { name: 'gold', object: pod(), expect: { verdict: 'allow' } },
  ];
  const clusterObjects = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default', labels: { tier: 'gold' } } },
  ];
  const policies = documents(guard) + podPolicy('gold', "namespaceObject.metadata.labels.tier == 'gold'");
  expect(await runUsher(['test', folderWith(suite(cases, { clusterObjects }), policies)])).toMatchObject({
    code: 0,
    stderr: '',
  });
});

it('writes JUnit', async () => {
  const { stdout } = await test(suite([denyCase, { ...denyCase, name: '<b>', object: pod() }]), '-o', 'junit');
  expect(stdout).toContain('<testsuites name="usher test" tests="3" failures="1" errors="0">');
  expect(stdout).toContain('name="&#60;b&#62;"><failure message="expected deny, got allow">');
  expect(stdout).toContain('name="untested.static.k8s.io validations[0]"><skipped ');
});

it('reads a suite with a BOM, CRLF, comments and empty documents', async () => {
  const clean = readFileSync('examples/policies/tests/no-exec-in-prod.yaml', 'utf8');
  const untidy = `\ufeff# A comment.\n---\n${clean}---\n`.replaceAll('\n', '\r\n');
  expect(await test(untidy, '--manifests', 'examples/policies')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('4 passed'),
  });
});

describe('is an error', () => {
  it.each([
    ['no cases', suite([]), 'cases: must not be empty'],
    ['no suite', '# Soon.\n', 'no document of kind TestSuite'],
    ['a misspelt kind', suite([denyCase], { kind: 'Testsuite' }), 'kind: must be TestSuite'],
    ['an unknown policy', suite([denyCase], { policy: 'no-hots' }), 'no admission policy or webhook named no-hots'],
    [
      'an unknown AuthorizationPolicy',
      suite([{ name: 'a', policy: 'x', authorize: { verb: 'get', path: '/' }, expect: { verdict: 'no-opinion' } }]),
      'no authorization policy named x',
    ],
    [
      'a misspelt expectation',
      suite([{ ...denyCase, expect: { verdict: 'deny', mesage: 'x' } }]),
      'cases[0].expect.mesage: is not a field',
    ],
    ['no input', suite([{ ...denyCase, object: undefined }]), 'exactly one of object, review and authorize'],
    [
      'a field that would be ignored',
      suite([{ name: 'a', review: 'r.json', user: 'jane', expect: { verdict: 'deny' } }]),
      'user: does not go with review',
    ],
    ['a missing file', suite([{ ...denyCase, object: 'missing.yaml' }]), 'missing.yaml: no such file'],
  ])('with %s', async (_, text, cause) => {
    expect(await test(text)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  });

  it('with a missing path', async () => {
    expect(await runUsher(['test', 'missing'])).toMatchObject({ code: 2, stderr: expect.stringContaining('missing') });
  });
});

it('runs again when a policy changes, and outlives a broken one', async () => {
  const folder = folderWith(suite([denyCase]));
  await using usher = start(process.execPath, [usherPath(), 'test', '--watch', join(folder, 'tests/suite.yaml')]);
  await until(() => usher.output.stdout.includes('1 passed, 0 failed') && usher.output.stderr.includes('Watching'));
  replaceFile(join(folder, 'policies.yaml'), podPolicy('no-host', '1 +'));
  await until(() => usher.output.stderr.includes('the policies cannot be loaded'));
  replaceFile(join(folder, 'policies.yaml'), podPolicy('no-host', 'true'));
  await until(() => usher.output.stdout.includes('0 passed, 1 failed'));
});
