import { join } from 'node:path';
import { documents, POD_RULE, podPolicy, runUsher, scratch } from '@usher/testing';
import { expect, test } from 'vitest';

const BROKEN = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: a.static.k8s.io}
spec:
  failurPolicy: Fail
  matchConstraints: {resourceRules: [${JSON.stringify(POD_RULE)}]}
  validations:
  - expression: >-
      request.name != '' &&
      request.nope
`;

const lint = (files: Record<string, string>, ...args: string[]) =>
  runUsher(['lint', '--manifests', '.', ...args], { cwd: scratch(files) });

test('shows each line, a caret and what to do', async () => {
  const { code, stdout } = await lint({ 'a.yaml': BROKEN });
  expect(code).toBe(1);
  expect(stdout).toBe(`a.yaml:5:3: error: spec.failurPolicy: unknown field "failurPolicy"
    5 |   failurPolicy: Fail
      |   ^
      = did you mean "failurePolicy"?

a.yaml:10:14: error: spec.validations[0].expression: compilation failed: undefined field 'nope'
   10 |       request.nope
      |              ^

2 errors, 0 warnings.
`);
});

test('gives the same places in JSON, whatever the line ends and the BOM', async () => {
  const { code, stdout } = await lint({ 'A.YML': `\ufeff${BROKEN.replaceAll('\n', '\r\n')}` }, '--output', 'json');
  expect(code).toBe(1);
  expect(JSON.parse(stdout).problems).toMatchObject([
    { file: 'A.YML', line: 5, column: 3, field: 'spec.failurPolicy', severity: 'error' },
    { file: 'A.YML', line: 10, column: 14, field: 'spec.validations[0].expression', severity: 'error' },
  ]);
});

test('counts the objects of valid files', async () => {
  const file = join(scratch({ 'a.yaml': podPolicy('a', 'true') }), 'a.yaml');
  expect(await runUsher(['lint', file])).toMatchObject({ code: 0, stdout: 'No problems in 2 objects.\n' });
});

test('a warning is a finding only with --strict', async () => {
  const files = { 'a.yaml': `# About.\n${podPolicy('a', 'true')}` };
  expect(await lint(files)).toMatchObject({ code: 0, stdout: expect.stringContaining('kube-apiserver would not') });
  expect(await lint(files, '--strict')).toMatchObject({ code: 1 });
});

test('exits with 2 when it has nothing that it can read', async () => {
  const missing = join(scratch(), 'missing');
  for (const flag of ['--manifests', '--admission-control-config-file', '--authorization-config']) {
    expect(await runUsher(['lint', flag, missing])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(missing),
    });
  }
  expect(await runUsher(['lint'])).toMatchObject({ code: 2 });
});

test("resolves a Wasm policy's module", async () => {
  const spec = { module: `file://${join(scratch(), 'missing.wasm')}`, rules: [POD_RULE] };
  const policy = {
    apiVersion: 'policies.kubewarden.io/v1',
    kind: 'ClusterAdmissionPolicy',
    metadata: { name: 'a' },
    spec,
  };
  const { code, stdout } = await lint({ 'a.yaml': documents(policy) }, '-o', 'json');
  expect([code, JSON.parse(stdout).problems]).toMatchObject([1, [{ line: 2, field: 'spec.module' }]]);
});

test("a file's control characters do not reach the terminal", async () => {
  const { stdout } = await lint({ 'a.yaml': 'kind: "\u001b[2J"\n' });
  expect(stdout).toContain('[2J');
  expect(stdout).not.toContain('\u001b');
});

test('refuses an alias bomb under a memory cap', async () => {
  const levels = Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`);
  const manifests = scratch({ 'a.yaml': `a0: &a0 x\n${levels.join('\n')}\n` });
  const { code, stdout } = await runUsher(['lint', manifests], { env: { NODE_OPTIONS: '--max-old-space-size=64' } });
  expect([code, stdout]).toEqual([1, expect.stringContaining('aliases expand the file')]);
});
