import { toLists } from '../../format-1.ts';
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { configurationFromText } from '../../configuration.ts';
import { INVALID, VALID } from '../test-support/cases.ts';
import {
  authorizationPolicy,
  binding,
  policy,
  problemsOf,
  RULE,
  wasmPolicy,
  webhooks,
  yaml,
} from '../test-support/objects.ts';
import { decodeApiObject } from './all.ts';

const fieldsOf = async (...objects: object[]) => (await problemsOf(yaml(...objects))).map(({ field }) => field);
const withPolicy = (object: { kind: string }) => (object.kind.endsWith('Binding') ? [policy(), object] : [object]);

describe("kube-apiserver's validation", () => {
  test.each(INVALID)('refuses %s', async (_, field, object) =>
    expect(await fieldsOf(...withPolicy(object))).toEqual([field]),
  );
  test.each(VALID)('accepts %s', async (_, object) => expect(await fieldsOf(...withPolicy(object))).toEqual([]));
});

test.each([
  ['metadata.name', { ...policy(), metadata: { name: 'a' } }],
  ['metadata.namespace', { ...policy(), metadata: { ...policy().metadata, namespace: 'default' } }],
  ['apiVersion', { ...policy(), apiVersion: 'admissionregistration.k8s.io/v1beta1' }],
  [
    'spec.paramKind',
    policy({ paramKind: { apiVersion: 'v1', kind: 'ConfigMap' }, validations: [{ expression: 'params != null' }] }),
  ],
  ['spec.paramRef', binding({ paramRef: { name: 'a', parameterNotFoundAction: 'Deny' } })],
  ['spec.policyName', binding({ policyName: 'a' })],
  ['spec.policyName', binding({ policyName: 'b.static.k8s.io' })],
  ['webhooks[0].clientConfig.service', webhooks({ clientConfig: { service: { name: 'a', namespace: 'b' } } })],
  ['spec.module', wasmPolicy({ module: '' })],
  ['spec.rules', wasmPolicy({ rules: [] })],
  ['spec.mode', wasmPolicy({ mode: 'Protect' })],
  ['spec.settings', wasmPolicy({ settings: [] })],
  ['spec.timeoutEvalSeconds', wasmPolicy({ timeoutEvalSeconds: 31 })],
  ['metadata.namespace', wasmPolicy({}, 'AdmissionPolicy')],
  ['spec.namespaceSelector', wasmPolicy({ namespaceSelector: {} }, 'AdmissionPolicy', { name: 'a', namespace: 'b' })],
  [
    'spec.rules[0].resources',
    wasmPolicy({ rules: [{ ...RULE, apiGroups: ['*'], resources: ['*'] }] }, 'AdmissionPolicy', {
      name: 'a',
      namespace: 'b',
    }),
  ],
  [
    'spec.matchConditions[0].expression',
    authorizationPolicy({ matchConditions: [{ name: 'a', expression: 'object == null' }] }),
  ],
])('a static manifest is refused for its %s', async (field, object) => {
  expect(await fieldsOf(...withPolicy(object))).toEqual([field]);
});

test('defaults are applied, and what only a server sets is dropped', async () => {
  const stored = {
    ...policy({ variables: [] }),
    metadata: { ...policy().metadata, uid: '1', labels: { a: 'b' } },
    status: {},
  };
  const configuration = await configurationFromText(
    yaml(stored, webhooks({}, 'MutatingWebhookConfiguration'), wasmPolicy()),
  );
  const selection = { namespaceSelector: {}, objectSelector: {}, matchPolicy: 'Equivalent' };
  const rules = [{ ...RULE, scope: '*' }];
  const call = { ...selection, rules, failurePolicy: 'Fail', timeoutSeconds: 10, sideEffects: 'None' };

  expect(toLists(configuration).validatingPolicies).toStrictEqual([
    {
      ...policy({ failurePolicy: 'Fail', matchConstraints: { ...selection, resourceRules: rules } }),
      metadata: { name: 'a.static.k8s.io', labels: { a: 'b' } },
    },
  ]);
  expect(toLists(configuration).mutatingWebhooks[0]?.webhooks).toStrictEqual(
    webhooks({ ...call, reinvocationPolicy: 'Never' }).webhooks,
  );
  expect(toLists(configuration).wasmPolicies).toStrictEqual([
    wasmPolicy({ ...call, mutating: false, settings: {}, mode: 'protect' }),
  ]);
});

test("a Wasm policy's settings pass through unharmed", async () => {
  const text = `${yaml(wasmPolicy())}  settings: {id: 9007199254740993, none: null, empty: ''}\n`;
  expect(toLists(await configurationFromText(text)).wasmPolicies[0]?.spec.settings).toEqual({
    id: 9007199254740993n,
    none: null,
    empty: '',
  });
});

test('a problem says what to do', async () => {
  const hints = async (object: object) => (await problemsOf(yaml(object))).map(({ hint }) => hint);
  expect(await hints(policy({ validations: [{ expression: 'request.name == “a”' }] }))).toEqual([
    'use straight quotes',
  ]);
  expect(await hints(policy({ failurPolicy: 'Fail' }))).toEqual(['did you mean "failurePolicy"?']);
  expect(await hints(policy({ failurePolicy: 'ignore' }))).toEqual(['did you mean "Ignore"?']);
  expect(await hints({ ...policy(), kind: 'ValidatingAdmisionPolicy' })).toEqual([
    'did you mean "ValidatingAdmissionPolicy"?',
  ]);
  expect(await hints(policy({ validations: [{ expression: 'object.spec.hostPID' }] }))).toEqual([
    'compare it, as in "== true"',
  ]);
});

test("a problem does not repeat a URL's password", async () => {
  const problems = await problemsOf(yaml(webhooks({ clientConfig: { url: 'https://me:s3cret@127.0.0.1/' } })));
  expect(problems).toHaveLength(1);
  expect(JSON.stringify(problems)).not.toContain('s3cret');
});

test.each([
  ['metadata.name', [policy()]],
  ['webhooks[0].rules', [webhooks({ rules: [] })]],
  ['webhooks[0].rules[0].resources[0]', [webhooks({ rules: [{ ...RULE, resources: ['Pod'] }] })]],
  ['webhooks[0].rules[0].apiGroups[0]', [webhooks({ rules: [{ ...RULE, apiGroups: ['apps/v1'] }] })]],
  ['webhooks[0].clientConfig.caBundle', [webhooks({ clientConfig: { url: 'https://127.0.0.1', caBundle: 'aGk=' } })]],
  [
    'spec.matchConditions[0].expression',
    [policy({ matchConditions: [{ name: 'a', expression: 'namespaceObject != null' }] }), binding()],
  ],
])('what is valid but cannot work is warned of: %s', async (field, objects) => {
  expect(await problemsOf(yaml(...objects))).toEqual([]);
  expect(await problemsOf(yaml(...objects), 'warning')).toMatchObject([{ field }]);
});

test('a stored object may have parameters, an older version and fields from a newer one', () => {
  const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };
  const stored = {
    ...policy({ paramKind, future: true, validations: [{ expression: 'params != null' }] }),
    apiVersion: 'admissionregistration.k8s.io/v1beta1',
    metadata: { name: 'a' },
  };
  expect(decodeApiObject(stored)).toMatchObject({
    errors: [],
    resource: { spec: { paramKind, failurePolicy: 'Fail' } },
  });
  expect(decodeApiObject(binding({ paramRef: { parameterNotFoundAction: 'Deny' } })).errors).toEqual([
    'spec.paramRef: Required value: one of name or selector must be specified',
  ]);
});

test.each([
  [true, authorizationPolicy({ reason: 'No.' })],
  [
    true,
    authorizationPolicy({
      decision: 'Allow',
      matchConditions: [{ name: 'example.com/a', expression: 'oldObject == null' }],
    }),
  ],
  [false, authorizationPolicy({ decision: 'deny' })],
  [false, authorizationPolicy({ decision: undefined })],
  [false, authorizationPolicy({ matchConditions: [] })],
  [false, authorizationPolicy({ matchConditions: [{ name: 'a b', expression: 'true' }] })],
  [false, authorizationPolicy({ matchConditions: [{ name: 'a', expression: ' ' }] })],
  [false, authorizationPolicy({ message: 'No.' })],
  [false, { ...authorizationPolicy(), metadata: { name: 'A' } }],
  [false, { ...authorizationPolicy(), metadata: { name: 'a', namespace: 'b' } }],
])("the editors' schema of AuthorizationPolicy agrees with the loader (%#)", async (valid, object) => {
  const schema = JSON.parse(readFileSync('schemas/authorization-policy.schema.json', 'utf8'));
  expect([new Ajv().validate(schema, object), (await fieldsOf(object)).length === 0]).toEqual([valid, valid]);
});
