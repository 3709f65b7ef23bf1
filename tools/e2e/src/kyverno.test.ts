import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { documents, ROOT, runUsher, scratch } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';

const EXAMPLE = join(ROOT, 'examples/kyverno');
const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['pods'] }];

const kyverno = (kind, name, spec, apiVersion = 'policies.kyverno.io/v1') => ({
  apiVersion,
  kind,
  metadata: { name },
  spec,
});
const requiring = (name, expression, spec) =>
  kyverno('ValidatingPolicy', name, { matchConstraints: { resourceRules }, validations: [{ expression }], ...spec });
const pod = (name, labels) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name, labels }, spec: { containers: [] } });

/** Runs a suite whose policies and resources are beside it, in a folder that also holds a file that is no YAML. */
function run(policies, suite, files = {}, ...flags) {
  const head = {
    apiVersion: 'cli.kyverno.io/v1alpha1',
    kind: 'Test',
    policies: ['../policies.yaml'],
    resources: ['pods.yaml'],
  };
  const root = scratch({
    'policies.yaml': documents(...policies),
    'template.yaml': '{{ if }}: [',
    '.kyverno-test/kyverno-test.yaml': documents({ ...head, ...suite }),
    '.kyverno-test/pods.yaml': documents(pod('a'), pod('b')),
    ...Object.fromEntries(Object.entries(files).map(([name, value]) => [`.kyverno-test/${name}`, documents(value)])),
  });
  return runUsher(['test', root, ...flags]);
}

test("the example's suite passes, and covers its validations", async () => {
  const { code, stdout } = await runUsher(['test', EXAMPLE, '--require-coverage']);
  expect([code, stdout.split('\n').at(-2)]).toEqual([0, '5 passed, 0 failed']);
});

test('a suite gives values, user info, exceptions, mocks and payloads', async () => {
  const policies = [
    requiring('values', "request.operation == 'UPDATE' && namespaceObject.metadata.labels.team == 'x'"),
    requiring('user', "request.userInfo.username == 'jane'"),
    requiring('server', "http.Get('http://localhost/a').body.ok == true"),
    requiring('never', 'false'),
    requiring('json', 'object.n == 1', { matchConstraints: undefined, evaluation: { mode: 'JSON' } }),
  ];
  const suite = {
    values: {
      globalValues: { 'request.operation': 'UPDATE' },
      namespaceSelector: [{ name: 'default', labels: { team: 'x' } }],
    },
    ...{ userinfo: 'user.yaml', exceptions: ['exception.yaml'], jsonPayloads: ['payload.json'] },
    apiCallResponses: [{ url: 'http://localhost/a', response: { body: { ok: true } } }],
    results: [
      ...['values', 'user', 'server'].map((policy) => ({ policy, resources: ['a'], result: 'pass' })),
      { policy: 'never', resources: ['default/a'], result: 'skip' },
      {
        policy: 'never',
        resourceSpecs: [{ version: 'v1', kind: 'Pod', namespace: 'default', name: 'b' }],
        result: 'fail',
      },
      { policy: 'json', resources: ['payload.json'], result: 'fail' },
    ],
  };
  const { code, stdout } = await run(
    policies,
    suite,
    {
      'user.yaml': { userInfo: { username: 'jane' } },
      'payload.json': { n: 2 },
      'exception.yaml': kyverno('PolicyException', 'e', {
        policyRefs: [{ kind: 'ValidatingPolicy', name: 'never' }],
        matchConditions: [{ name: 'a', expression: "object.metadata.name == 'a'" }],
        expiresAt: '2001-01-01T00:00:00Z',
      }),
    },
    '--now',
    '2000-01-01T00:00:00Z',
  );
  expect([code, stdout.split('\n').at(-2)]).toEqual([0, '6 passed, 0 failed']);
  expect(stdout.match(/\w+(?= validations\[0\])/g)).toEqual(['server', 'user', 'values']);
});

test('a wrong result or patch fails, and what cannot run is named', async () => {
  const expression = "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'x': 'made'}}]";
  const policies = [
    requiring('never', 'false'),
    requiring('registry', "image.GetMetadata('localhost/app').tag == 'latest'"),
    kyverno('MutatingPolicy', 'label', {
      matchConstraints: { resourceRules },
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    }),
    kyverno('ClusterPolicy', 'old', {}, 'kyverno.io/v1'),
  ];
  const results = ['never', 'registry', 'old', 'absent', 'label'].map((policy) => ({
    ...{ policy, resources: ['a'], result: 'pass' },
    ...(policy === 'label' && { patchedResources: 'patched.yaml' }),
  }));
  const { code, stdout } = await run(policies, { results }, { 'patched.yaml': pod('a', { x: 'wanted' }) });
  expect(code).toBe(1);
  for (const line of [
    'expected pass, got fail: CEL expression validation failed at index 0',
    'skip  registry: Pod default/a: it needs the registry of localhost/app',
    'skip  old: Usher does not run a ClusterPolicy',
    'the suite has no policy of this name',
    'the patched object has "made" at /metadata/labels/x, which is not expected',
    '0 passed, 3 failed, 2 skipped',
  ])
    expect(stdout).toContain(line);
});

test.each([
  [
    'true',
    { results: [{ policy: 'p', result: 'pass', patched: 'a.yaml' }] },
    /kyverno-test\.yaml:\d+:\d+: .*unknown field "patched"/,
  ],
  ['true', { resources: ['absent.yaml'] }, /cannot read .*absent\.yaml/],
  ['true', { values: { namespaces: 'shop' } }, /kyverno-test\.yaml:\d+:\d+: values\.namespaces/],
  ['1 +', {}, /policies\.yaml:\d+:\d+: spec\.validations\[0\]\.expression: compilation failed/],
])('a broken suite or policy is an error: %#', async (expression, suite, expected) => {
  const { code, stderr } = await run([requiring('p', expression)], {
    results: [{ policy: 'p', result: 'pass' }],
    ...suite,
  });
  expect(stderr).toMatch(expected);
  expect(code).toBe(2);
});

test('lint says how many policies of a mixed repository run, and why the others do not', async () => {
  const old = ['a', 'b'].map((name) => kyverno('ClusterPolicy', name, {}, 'kyverno.io/v1'));
  const root = scratch({ 'all.yaml': documents(requiring('p', 'true'), kyverno('DeletingPolicy', 'd', {}), ...old) });
  const text = await runUsher(['lint', '--policies', root]);
  expect(text.code).toBe(1);
  expect(text.stdout).toMatch(/1 policy can run\. 3 cannot:\n +2 .*ClusterPolicy\n +a, b\n +1 .*DeletingPolicy\n +d\n/);
  const { policies } = JSON.parse((await runUsher(['lint', '--policies', root, '-o', 'json'])).stdout);
  expect(policies).toMatchObject({
    running: 1,
    refused: [{ kind: 'DeletingPolicy', name: 'd' }, { name: 'a' }, { name: 'b' }],
  });
});

test("a report carries the policy's category and severity", async () => {
  const resources = join(EXAMPLE, '.kyverno-test/resources.yaml');
  const { stdout } = await runUsher(['check', '--policies', EXAMPLE, '-o', 'policyreport', resources]);
  expect(loadAll(stdout).flatMap(({ results }) => results)).toContainEqual(
    expect.objectContaining({ policy: 'known-registries', result: 'fail', category: 'Supply chain', severity: 'high' }),
  );
});

test('a suite reaches a server only when asked, and only one that is allowed', async () => {
  const server = createServer((_, response) => response.end('{"ok": true}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const results = [{ policy: 'p', resources: ['a'], result: 'pass' }];
  const summary = async (...flags) =>
    (await run([requiring('p', `http.Get('${origin}').ok == true`)], { results }, {}, ...flags)).stdout
      .split('\n')
      .at(-2);
  expect(await summary('--allow-http', origin)).toBe('0 passed, 0 failed, 1 skipped');
  expect(await summary('--call-registries')).toBe('0 passed, 1 failed');
  expect(await summary('--call-registries', '--allow-http', origin)).toBe('1 passed, 0 failed');
});

test("a policy of Kubernetes' that only Kyverno's CLI would run gets its result, with a warning", async () => {
  const native = (kind, spec) => kyverno(kind, 'p', spec, 'admissionregistration.k8s.io/v1');
  const policies = [
    native('ValidatingAdmissionPolicy', {
      paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
      matchConstraints: { resourceRules: [{ ...resourceRules[0], operations: undefined }] },
      validations: [{ expression: 'params.items.exists(each, each.data.name == object.metadata.name)' }],
    }),
    native('ValidatingAdmissionPolicyBinding', {
      policyName: 'p',
      paramRef: { selector: { matchLabels: { listed: 'true' } } },
    }),
  ];
  const listing = (name, listed) => ({
    ...{ apiVersion: 'v1', kind: 'ConfigMap' },
    ...{ metadata: { name, labels: { listed } }, data: { name } },
  });
  const results = [
    { policy: 'p', resources: ['a'], result: 'pass' },
    { policy: 'p', resources: ['b'], result: 'fail' },
  ];
  const files = { 'a.yaml': listing('a', 'true'), 'b.yaml': listing('b', 'false') };
  const { code, stdout, stderr } = await run(policies, { results, paramResources: Object.keys(files) }, files);
  expect([code, stdout.split('\n').at(-2)]).toEqual([0, '2 passed, 0 failed']);
  expect(stderr.match(/(?<=^warning: .*policies\.yaml:\d+:\d+: )\S+(?=:)/gm)).toEqual([
    'spec.matchConstraints.resourceRules[0].operations',
    'spec.validationActions',
    'spec.paramRef.parameterNotFoundAction',
    'spec.paramRef.selector',
  ]);
});

test('a folder without a suite is a warning beside a suite of Kyverno, and an error alone', async () => {
  const untested = scratch({ 'policy.yaml': documents(requiring('p', 'true')) });
  const [beside, alone] = [await runUsher(['test', EXAMPLE, untested]), await runUsher(['test', untested])];
  expect([beside.code, alone.code]).toEqual([0, 2]);
  expect(beside.stderr).toMatch(/^warning: .*no suite of another tool$/m);
  expect(alone.stderr).toContain('no suite of another tool');
});
