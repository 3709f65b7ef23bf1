import { join } from 'node:path';
import { documents, ROOT, runUsher, scratch } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { expect, test } from 'vitest';

const EXAMPLE = join(ROOT, 'examples/gatekeeper');

const TEMPLATE = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: echo}
spec:
  crd:
    spec:
      names: {kind: Echo}
      validation: {openAPIV3Schema: {type: object, properties: {count: {type: integer}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package echo
        violation[{"msg": sprintf("<%v> %v %v", [input.review.operation, input.review.object.kind, label])}] { true }
        label = input.review.object.metadata.labels[_]
`;

const echo = (spec) =>
  documents({ apiVersion: 'constraints.gatekeeper.sh/v1beta1', kind: 'Echo', metadata: { name: 'echo' }, spec });
const pod = (labels) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', labels }, spec: { containers: [] } });
const scopedTo = (name) =>
  echo({ enforcementAction: 'scoped', scopedEnforcementActions: [{ action: 'warn', enforcementPoints: [{ name }] }] });

const FILES = {
  'template.yaml': TEMPLATE,
  'all.yaml': echo({}),
  'gator.yaml': scopedTo('gator.gatekeeper.sh'),
  'audit.yaml': scopedTo('audit.gatekeeper.sh'),
  'mistyped.yaml': echo({ parameters: { count: 'one' } }),
  'pod.yaml': documents(pod({ a: 'x' })),
  'twice.yaml': documents(pod({ a: 'x', b: 'y' })),
  'job.yaml': documents({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'j' },
    spec: { template: pod({ a: 'x' }) },
  }),
  'deletion.yaml': documents({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { operation: 'DELETE', oldObject: pod({ a: 'x' }) },
  }),
  'expansion.yaml': documents({
    ...{ apiVersion: 'expansion.gatekeeper.sh/v1alpha1', kind: 'ExpansionTemplate', metadata: { name: 'jobs' } },
    spec: {
      applyTo: [{ groups: ['batch'], versions: ['v1'], kinds: ['Job'] }],
      templateSource: 'spec.template',
      generatedGVK: { version: 'v1', kind: 'Pod' },
    },
  }),
};

const testOf = (constraint, object, assertion, more) => ({
  ...{ name: constraint, template: 'template.yaml', constraint: `${constraint}.yaml`, ...more },
  cases: [{ name: object, object: `${object}.yaml`, assertions: [assertion] }],
});

const runSuite = (...tests) =>
  runUsher([
    'test',
    scratch({ ...FILES, 'suite.yaml': documents({ apiVersion: 'test.gatekeeper.sh/v1alpha1', kind: 'Suite', tests }) }),
  ]);

test("the example's suite passes", async () => {
  const { code, stdout } = await runUsher(['test', EXAMPLE]);
  expect([code, stdout.split('\n').at(-2)]).toEqual([0, '2 passed, 0 failed']);
});

test('a suite is judged as gator judges it', async () => {
  const { code, stdout } = await runSuite(
    testOf('all', 'pod', { message: '^<> Pod x$' }),
    testOf('all', 'deletion', { message: '^<DELETE> Pod x$', violations: 1 }),
    testOf('all', 'job', { message: String.raw`^\[Implied by jobs\] <> Pod x$` }, { expansion: 'expansion.yaml' }),
    testOf('gator', 'pod', { violations: 'yes' }),
    testOf('audit', 'pod', { violations: 'no' }),
    testOf('mistyped', 'pod', {}, { invalid: true }),
    testOf('absent', 'pod', {}, { skip: true }),
  );
  expect([code, stdout]).toEqual([0, expect.stringContaining('6 passed, 0 failed')]);
});

test('a wrong expectation fails with the messages, and a wrong suite is an error', async () => {
  const failed = await runSuite(
    testOf('all', 'pod', { violations: 'no' }),
    testOf('all', 'pod', {}, { invalid: true }),
  );
  expect([failed.code, failed.stdout]).toEqual([1, expect.stringContaining('0 passed, 2 failed')]);
  expect(failed.stdout).toContain('expected no violations, but found 1; the messages are "<> Pod x"');
  for (const [wrong, message] of [
    [testOf('all', 'absent', {}), 'absent.yaml'],
    [testOf('all', 'pod', { violation: 'no' }), 'unknown field "violation"'],
    [testOf('mistyped', 'pod', {}), 'must be of type integer'],
  ]) {
    const { code, stdout, stderr } = await runSuite(wrong);
    expect([code, stdout + stderr]).toEqual([2, expect.stringContaining(message)]);
  }
});

test("check points at the line of a template's error, and explains", async () => {
  const root = scratch(FILES);
  const policies = ['template.yaml', 'all.yaml'].flatMap((name) => ['--policies', join(root, name)]);
  const { stdout } = await runUsher(['check', ...policies, '--explain', '--output', 'json', join(root, 'twice.yaml')]);
  const [{ violations, explanation }] = JSON.parse(stdout).results;
  expect(violations).toMatchObject([
    {
      cause: 'error',
      message: 'template:3: eval_conflict_error: complete rules must not produce multiple outputs',
      source: { file: join(root, 'template.yaml'), line: 14, column: 9 },
    },
  ]);
  expect(explanation.map(({ text }) => text)).toContainEqual(expect.stringContaining('data.echo.violation'));
});

test('the registration fails closed unless the flag says otherwise', async () => {
  const policiesWith = async (...flags) => {
    const { stdout } = await runUsher([
      'registration',
      '--policies',
      EXAMPLE,
      '--url',
      'https://127.0.0.1:8443',
      ...flags,
    ]);
    return [
      ...new Set(loadAll(stdout).flatMap((each) => each?.webhooks?.map(({ failurePolicy }) => failurePolicy) ?? [])),
    ];
  };
  expect([await policiesWith(), await policiesWith('--gatekeeper-failure-policy', 'Ignore')]).toEqual([
    ['Fail'],
    ['Ignore'],
  ]);
});
