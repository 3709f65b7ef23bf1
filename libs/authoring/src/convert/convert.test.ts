import { join } from 'node:path';
import { compile, createEnvironment, types } from '@usher/cel';
import { configurationFromText, loadText , toLists } from '@usher/dialects';
import type { Json } from '@usher/json';
import { expandLists, readDocuments } from '@usher/manifests';
import { documents, fixture, POD_RULE, runUsher, scratch } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { exportObjects } from './export.ts';
import { importObjects, type ImportOptions } from './import.ts';
import { dynamicLiteral } from './inline-parameters.ts';
import { manifestsText } from './objects.ts';
import { DEPLOYMENTS, OTHER_KINDS, REPLICA_LIMIT } from './test-support/replica-limit.ts';
import fc from 'fast-check';

const apiVersion = 'admissionregistration.k8s.io/v1';
const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };

const policy = (spec: object = {}, name = 'a') => ({
  apiVersion,
  kind: 'ValidatingAdmissionPolicy',
  metadata: { name },
  spec: { matchConstraints: { resourceRules: [POD_RULE] }, validations: [{ expression: 'true' }], ...spec },
});
const binding = (paramRef?: object, name = 'a') => ({
  apiVersion,
  kind: 'ValidatingAdmissionPolicyBinding',
  metadata: { name },
  spec: {
    policyName: 'a',
    validationActions: ['Deny'],
    paramRef: paramRef,
  },
});
const configMap = (name: string, namespace = 'ns') => ({
  ...paramKind,
  metadata: { name, namespace, labels: { use: 'yes' } },
  data: { name },
});

const importText = (text: string, options?: ImportOptions) =>
  importObjects(expandLists(readDocuments(text, 'f').documents), options);

async function imported(...objects: object[]) {
  const { objects: converted, problems } = importText(documents(...objects));
  expect(problems).toEqual([]);
  return configurationFromText(manifestsText(converted)).then(toLists);
}

describe('import', () => {
  test('adds the suffix once, and drops what the server and kubectl added', () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}', owner: 'team' };
    const metadata = { name: 'a', namespace: 'chart', uid: '1', generation: 2, managedFields: [{}], annotations };
    const stored = { ...policy(), apiVersion: `${apiVersion}beta1`, metadata, status: { observedGeneration: 2 } };
    const { objects, problems } = importText(documents({ apiVersion: 'v1', kind: 'List', items: [binding(), stored] }));
    const name = 'a.static.k8s.io';
    expect(problems).toEqual([]);
    expect(objects).toEqual([
      { ...policy(), metadata: { name, annotations: { owner: 'team' } } },
      { ...binding(undefined, name), spec: { policyName: name, validationActions: ['Deny'] } },
    ]);
    expect(importText(manifestsText(objects)).objects).toEqual(objects);
  });

  test('replaces only real uses of params', async () => {
    const expression =
      "params.data.name != 'params' && object.params.all(params, params > 0) && variables.params // params";
    const variables = [{ name: 'params', expression: 'true' }];
    const { validatingPolicies } = await imported(
      policy({ paramKind, variables, validations: [{ expression }] }),
      binding({ name: 'x', namespace: 'ns' }),
      configMap('x'),
    );
    expect(validatingPolicies[0]?.spec).toMatchObject({
      variables: [{ name: 'params_', expression: 'dyn({"data": dyn({"name": "x"})})' }, ...variables],
      validations: [{ expression: expression.replace('params', 'variables.params_') }],
    });
  });

  test('replaces more uses than the type checker reports at once', async () => {
    const expression = `[${'params,'.repeat(150)}].size() > 0`;
    const { validatingPolicies } = await imported(policy({ paramKind, validations: [{ expression }] }), binding());
    expect(validatingPolicies[0]?.spec).toMatchObject({
      variables: [{ name: 'params', expression: 'dyn(null)' }],
      validations: [{ expression: expression.replaceAll('params', 'variables.params') }],
    });
  });

  test('makes one policy for each parameter object', async () => {
    const { validatingPolicies, validatingBindings } = await imported(
      policy({ paramKind, validations: [{ expression: "params.data.name != ''" }] }),
      binding({ selector: { matchLabels: { use: 'yes' } }, namespace: 'ns' }, 'all'),
      binding({ name: 'y', namespace: 'ns' }, 'one'),
      configMap('x'),
      configMap('y'),
      configMap('x', 'elsewhere'),
    );
    const short = (name: string) => name.replace('.static.k8s.io', '');
    expect(validatingPolicies.map(({ metadata }) => [short(metadata.name), metadata.annotations])).toEqual([
      ['a-1', { 'usher/inlined-parameter': 'ConfigMap "ns/x"' }],
      ['a-2', { 'usher/inlined-parameter': 'ConfigMap "ns/y"' }],
    ]);
    expect(validatingBindings.map(({ metadata, spec }) => `${short(metadata.name)} ${short(spec.policyName)}`)).toEqual(
      ['all-1 a-1', 'all-2 a-2', 'one a-2'],
    );
  });

  const secret = { ...configMap('x'), kind: 'Secret', data: { key: 's3cret' } };
  test.each([
    ['was supplied', [policy({ paramKind }), binding({ name: 'x', namespace: 'ns' })]],
    ["each request's own namespace", [policy({ paramKind }), binding({ name: 'x' }), configMap('x')]],
    [
      'supplied twice',
      [policy({ paramKind }), binding({ name: 'x', namespace: 'ns' }), configMap('x'), configMap('x')],
    ],
    [
      'Secrets',
      [policy({ paramKind: { ...paramKind, kind: 'Secret' } }), binding({ name: 'x', namespace: 'ns' }), secret],
    ],
    ['no binding supplies any', [policy({ paramKind })]],
    ['is not in the input', [binding({ name: 'x', namespace: 'ns' })]],
    ['its policy is invalid', [policy({ failurePolicy: 'No' }), binding()]],
    ['no more than 253', [policy({}, 'a'.repeat(250))]],
    ['no admission object', [configMap('x')]],
  ])('names what it leaves out, and converts the rest: %s', (reason, input) => {
    const { objects, problems } = importText(documents(...input, policy({}, 'other')));
    expect(objects).toEqual([policy({}, 'other.static.k8s.io')]);
    expect(problems).toContainEqual(
      expect.objectContaining({ severity: 'error', message: expect.stringContaining(reason) }),
    );
    for (const { message } of problems) expect(message).toMatch(/^\w+ "[a-z/]+" was not imported: /);
    expect(JSON.stringify(problems)).not.toContain('s3cret');
  });

  test('turns a Service into a URL only on request', () => {
    const text = OTHER_KINDS.replace(/url: '.*'/, 'service: {name: hook, namespace: tools, path: /check}');
    expect(importText(text).problems).toMatchObject([{ field: 'webhooks[0].clientConfig.service' }]);
    expect(importText(text, { serviceUrls: true }).objects.at(-1)).toMatchObject({
      webhooks: [{ clientConfig: { url: 'https://hook.tools.svc:443/check' } }],
    });
  });

  test('a literal equals the value that it was made from', () => {
    const environment = createEnvironment({ variables: { value: types.dyn } });
    const extremes = fc.constantFrom(2n ** 63n - 1n, -(2n ** 63n), 1e19, 1e21, 1e-7, '\u0000\u2028😀\\');
    fc.assert(
      fc.property(fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), extremes, (json, extreme) => {
        const value = [JSON.parse(JSON.stringify(json)), extreme] as Json;
        expect(compile(environment, `${dynamicLiteral(value)} == value`).program?.evaluate({ value })).toBe(true);
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe('export', () => {
  const exportText = async (text: string) =>
    exportObjects((await loadText(text)).documents, { mutatingPolicyVersion: 'v1beta1' });

  test('is undone by import', async () => {
    const text = `${fixture('pod-security.yaml')}\n---\n${OTHER_KINDS}`;
    const { objects, problems } = await exportText(text);
    expect(problems).toEqual([]);
    expect(manifestsText(objects)).not.toContain('.static.k8s.io');
    expect(objects).toContainEqual(
      expect.objectContaining({ kind: 'MutatingAdmissionPolicy', apiVersion: `${apiVersion}beta1` }),
    );
    const again = await configurationFromText(manifestsText(importText(manifestsText(objects)).objects));
    expect({ ...again, hashes: {} }).toEqual({ ...(await configurationFromText(text)), hashes: {} });
  });

  test('names what a cluster cannot hold, or would skip', async () => {
    const rule = {
      apiVersion: 'usher/v1',
      kind: 'AuthorizationPolicy',
      metadata: { name: 'rule' },
      spec: { decision: 'Deny', matchConditions: [{ name: 'a', expression: 'true' }] },
    };
    const resourceRules = [{ ...POD_RULE, apiGroups: ['admissionregistration.k8s.io'], resources: ['*'] }];
    const { objects, problems } = await exportText(
      documents(rule, policy({ matchConstraints: { resourceRules } }, 'guard.static.k8s.io')),
    );
    expect(objects).toMatchObject([{ metadata: { name: 'guard' } }]);
    expect(problems).toMatchObject([
      { severity: 'error', message: expect.stringContaining('AuthorizationPolicy "rule"') },
      { severity: 'warning', message: expect.stringContaining('only static hooks') },
    ]);
  });
});

describe('the commands', () => {
  test('an imported policy judges by its parameter', async () => {
    const { code, stdout, stderr } = await runUsher(['import', '-'], {
      input: `\ufeff# Limits.\r\n---\r\n${REPLICA_LIMIT}---\n`,
    });
    expect([code, stderr]).toEqual([0, '']);
    const manifests = scratch({ 'a.yaml': stdout });
    for (const { object, denial } of DEPLOYMENTS) {
      const checked = await runUsher(['check', '--manifests', manifests, '-'], { input: documents(object) });
      expect(checked).toMatchObject({ code: denial ? 1 : 0, stdout: expect.stringContaining(denial ?? '') });
    }
  });

  test('exit with 1 for what they leave out, and with 2 for a missing file', async () => {
    const missing = join(scratch(), 'missing.yaml');
    for (const command of ['import', 'export']) {
      const invalid = await runUsher([command, '-'], { input: documents(policy({ paramKind })) });
      expect(invalid).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('spec.paramKind') });
      expect(await runUsher([command, missing])).toMatchObject({
        code: 2,
        stdout: '',
        stderr: expect.stringContaining(missing),
      });
    }
  });
});
