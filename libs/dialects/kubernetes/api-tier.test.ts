import type { Decision } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { describe, expect, test } from 'vitest';
import {
  apiTier,
  checks,
  engineOf,
  jsonPatch,
  matching,
  POD,
  requestFor,
  stored,
  validating,
  widget,
} from './test-support/policies.ts';

const names = ({ violations }: Decision) => violations.map(({ hook }) => hook?.name);
const SIX_KINDS = [
  'validatingadmissionpolicies/ValidatingAdmissionPolicy',
  'validatingadmissionpolicybindings/ValidatingAdmissionPolicyBinding',
  'mutatingadmissionpolicies/MutatingAdmissionPolicy',
  'mutatingadmissionpolicybindings/MutatingAdmissionPolicyBinding',
  'validatingwebhookconfigurations/ValidatingWebhookConfiguration',
  'mutatingwebhookconfigurations/MutatingWebhookConfiguration',
].map((type) => `admissionregistration.k8s.io/v1/${type}`);

describe('tiers', () => {
  test('static policies come first, and alone see the six kinds', async () => {
    const engine = await engineOf(
      validating('z', checks('false')),
      {},
      apiTier(stored.validating('a', checks('false'))),
    );
    expect(names(await engine.review(widget(), 'admit'))).toEqual(['z.static.k8s.io', 'a']);
    for (const type of SIX_KINDS)
      expect(names(await engine.review(requestFor(type), 'admit'))).toEqual(['z.static.k8s.io']);
  });

  test('a stored object can neither replace nor bind a static policy', async () => {
    const files = [...validating('bound', checks('false')), ...validating('unbound', checks('false'), [])];
    const api = apiTier([...validating('bound', checks('true')), validating('unbound', {})[1]!]);
    expect(names(await (await engineOf(files, {}, api)).review(widget(), 'admit'))).toEqual(['bound.static.k8s.io']);
  });

  test.each(SIX_KINDS)('the suffix is reserved for %s', async (type) => {
    const engine = await engineOf([]);
    const name = 'mine.static.k8s.io';
    for (const phase of ['mutate', 'validate', 'admit'] as const) {
      expect((await engine.review(requestFor(type, {}, { name }), phase)).status?.message).toContain('reserved');
    }
    expect((await engine.review(requestFor(type, {}, { name, operation: 'DELETE' }), 'admit')).allowed).toBe(true);
    expect((await engine.review(widget({}, { name }), 'admit')).allowed).toBe(true);
  });

  test('a tier that never loaded refuses what it might match, after static policies have spoken', async () => {
    const files = validating('p', { ...checks('false'), ...matching({ resources: ['pods'] }) });
    const engine = await engineOf(files, {}, { state: 'unloaded' });
    for (const phase of ['mutate', 'validate', 'admit'] as const) {
      expect((await engine.review(widget(), phase)).status?.code).toBe(503);
    }
    expect(names(await engine.review(requestFor(POD), 'admit'))).toEqual(['p.static.k8s.io']);
    expect((await engine.review(requestFor(SIX_KINDS[0]!), 'admit')).allowed).toBe(true);
    const lenient = await engineOf(files, { unloadedApiTier: 'Ignore' }, { state: 'unloaded' });
    expect((await lenient.review(widget(), 'admit')).allowed).toBe(true);
  });

  test.each([
    ['an expression', checks('1 +'), /^compilation error: compilation failed/],
    [
      'a variable',
      { variables: [{ name: 'v', expression: '1 +' }], ...checks('variables.v == 1') },
      /"v" fails to compile/,
    ],
    [
      'paramKind',
      { paramKind: { apiVersion: 'example.com/v1', kind: 'Nope' }, ...checks('true') },
      /^failed to configure policy: failed to find/,
    ],
    [
      'a Secret',
      { paramKind: { apiVersion: 'v1', kind: 'Secret' }, ...checks('true') },
      /Secrets cannot be parameters/,
    ],
    [
      'a selector',
      {
        ...checks('true'),
        ...matching({}, { objectSelector: { matchExpressions: [{ key: 'k', operator: 'Near' }] } }),
      },
      /Near/,
    ],
  ])('a policy broken by %s follows its own failurePolicy', async (_, spec, message) => {
    const engine = (more: object) => engineOf([], {}, apiTier(stored.validating('p', { ...spec, ...more })));
    const failing = await engine({});
    expect(failing.hooks[0]?.problem).toBeTruthy();
    expect((await failing.review(widget({}, { subResource: 'status' }), 'admit')).allowed).toBe(true);
    expect((await failing.review(widget(), 'admit')).violations).toMatchObject([
      { message: expect.stringMatching(message) },
    ]);
    expect((await (await engine({ failurePolicy: 'Ignore' })).review(widget(), 'admit')).allowed).toBe(true);
  });
});

describe('parameters', () => {
  const paramKind = { apiVersion: 'v1', kind: 'ConfigMap' };
  const map = (namespace: string, name: string, labels = {}) =>
    ({ ...paramKind, metadata: { namespace, name, labels } }) as KubeObject;
  const objects = [map('team', 'a', { on: 'y' }), map('team', 'b', { on: 'y' }), map('team', 'c'), map('shared', 'a')];
  const parameters = [{ ...paramKind, namespaced: true, objects }];
  const label = "params == null ? 'null' : string(params.metadata.namespace) + '/' + string(params.metadata.name)";

  async function seen(paramRef: object | undefined, request = widget()) {
    const spec = {
      paramKind,
      variables: [{ name: 'label', expression: label }],
      validations: [{ expression: 'false', messageExpression: 'variables.label' }],
    };
    const binding = { paramRef: paramRef && { parameterNotFoundAction: 'Deny', ...paramRef } };
    const engine = await engineOf([], {}, apiTier(stored.validating('p', spec, [binding]), parameters));
    return (await engine.review(request, 'admit')).violations.map(({ message }) => message);
  }

  test.each([
    [undefined, ['null']],
    [{ name: 'a' }, ['team/a']],
    [{ name: 'a', namespace: 'shared' }, ['shared/a']],
    [{ selector: { matchLabels: { on: 'y' } } }, ['team/a', 'team/b']],
    [{ selector: {} }, ['team/a', 'team/b', 'team/c']],
    [{ name: 'z', parameterNotFoundAction: 'Allow' }, []],
    [
      { name: 'z' },
      ['failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction'],
    ],
  ])('paramRef %j', async (paramRef, expected) => {
    expect(await seen(paramRef)).toEqual(expected);
  });

  test('a wait for one parameter does not repeat the others', async () => {
    const spec = { paramKind, ...checks("authorizer.path('/' + string(params.metadata.name)).check('get').allowed()") };
    const api = apiTier(
      stored.validating('p', spec, [{ paramRef: { selector: {}, parameterNotFoundAction: 'Deny' } }]),
      parameters,
    );
    const engine = await engineOf(
      [],
      { authorize: async (question) => ({ allowed: question.nonResourceAttributes?.path === '/b' }) },
      api,
    );
    expect((await engine.review(widget(), 'admit')).violations).toHaveLength(2);
  });

  test('a request without a namespace cannot lend one', async () => {
    expect(await seen({ name: 'a' }, widget({}, { namespace: undefined }))).toEqual([
      expect.stringContaining('cannot use namespaced paramRef'),
    ]);
  });

  test('a mutating policy runs, and is reinvoked, once for each', async () => {
    const mutations = [jsonPatch('[JSONPatch{op: "add", path: "/spec/log/-", value: params.metadata.name}]')];
    const paramRef = { selector: { matchLabels: { on: 'y' } }, parameterNotFoundAction: 'Deny' };
    const api = apiTier(
      stored.mutating('m', { paramKind, mutations, reinvocationPolicy: 'IfNeeded' }, [{ paramRef }]),
      parameters,
    );
    const { object } = await (await engineOf([], {}, api)).review(widget({ log: [] }), 'admit');
    expect(object?.spec).toEqual({ log: ['a', 'b', 'a', 'b'] });
  });
});
