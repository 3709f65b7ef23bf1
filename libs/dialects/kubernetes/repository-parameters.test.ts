import { documents } from '@usher/testing';
import { expect, it } from 'vitest';
import { compileAdmission, configurationFromText, loadText } from '../configuration.ts';
import {
  followedParameterKinds,
  missingParameters,
  repositoryDemands,
  resolveParameters,
  type StoredKind,
} from './repository-parameters.ts';
import { jsonPatch, POD, requestFor, stored } from './test-support/policies.ts';

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const LIMIT = { apiVersion: 'example.com/v1', kind: 'Limit' };

const configMap = (name: string, namespace: string | undefined, from: string) => ({
  ...CONFIG_MAP,
  metadata: { name, namespace, labels: { role: 'limit' } },
  data: { from },
});

function definition(strategy = 'None') {
  const data = { type: 'object', default: {}, properties: { from: { type: 'string', default: 'default' } } };
  const schema = { openAPIV3Schema: { type: 'object', properties: { data } } };
  const versions = ['v1', 'v2'].map((name) => ({ name, served: true, schema }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'limits.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Cluster',
      names: { kind: 'Limit', plural: 'limits' },
      conversion: { strategy },
      versions,
    },
  };
}

/** It warns once for each parameter, with where that came from. */
function textOf(paramKind: object, reference: object, ...objects: object[]): string {
  const validations = [{ expression: 'false', messageExpression: 'string(params.data.from)' }];
  const binding = { validationActions: ['Warn'], paramRef: { parameterNotFoundAction: 'Deny', ...reference } };
  return documents(...stored.validating('p', { paramKind, validations }, [binding]), ...objects);
}

async function seen(text: string, cluster?: StoredKind): Promise<string[] | string> {
  const files = await configurationFromText(text, 'repository');
  const demands = [...repositoryDemands(files).values()];
  const parameters = cluster && demands.flatMap((each) => resolveParameters(each, files.objects ?? [], cluster) ?? []);
  const engine = await compileAdmission({ ...files, parameters });
  const { status, warnings } = await engine.review(requestFor(POD), 'admit');
  return status?.message?.split('denied request: ')[1] ?? warnings.map((each) => each.split(': ').at(-1));
}

const FILES = [configMap('a', 'team', 'file a'), configMap('a', 'other', 'file other')];
const IN_CLUSTER = { objects: [configMap('a', 'team', 'cluster a'), configMap('b', 'team', 'cluster b')] };
const NOT_FOUND = 'failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction';
const AWAY = 'failed to configure binding: away';

it.each([
  [{ name: 'a' }, undefined, ['file a']],
  [{ name: 'a', namespace: 'other' }, undefined, ['file other']],
  [{ name: 'b' }, undefined, NOT_FOUND],
  [{ name: 'b', parameterNotFoundAction: 'Allow' }, undefined, []],
  [{ name: 'a' }, IN_CLUSTER, ['file a']],
  [{ name: 'b' }, IN_CLUSTER, ['cluster b']],
  [{ selector: { matchLabels: { role: 'limit' } } }, IN_CLUSTER, ['file a', 'cluster b']],
  [{ name: 'a' }, { objects: 'away' }, ['file a']],
  [{ name: 'b', parameterNotFoundAction: 'Allow' }, { objects: 'away' }, AWAY],
  [{ selector: {} }, { objects: 'away' }, AWAY],
])('paramRef %j looks among the files first (%#)', async (reference, cluster, wanted) => {
  expect(await seen(textOf(CONFIG_MAP, reference, ...FILES), cluster)).toEqual(wanted);
});

it('a parameter gets the defaults of its definition, from the files or the cluster', async () => {
  const limit = { ...LIMIT, metadata: { name: 'a' } };
  expect(await seen(textOf(LIMIT, { name: 'a' }, limit, definition()))).toEqual(['default']);
  expect(await seen(textOf(LIMIT, { name: 'a' }, limit), { objects: [], definition: definition() })).toEqual([
    'default',
  ]);
});

it('one in another version is converted only if that needs no webhook', async () => {
  const limit = { ...LIMIT, apiVersion: 'example.com/v2', metadata: { name: 'a' } };
  expect(await seen(textOf(LIMIT, { name: 'a' }, limit, definition()))).toEqual(['default']);
  expect(await seen(textOf(LIMIT, { name: 'a' }, limit, definition('Webhook')))).toContain(
    'write it as example.com/v1',
  );
});

it("a kind that nothing defines or holds is the policy's error, even with Allow", async () => {
  expect(await seen(textOf(LIMIT, { name: 'a', parameterNotFoundAction: 'Allow' }))).toBe(
    "failed to configure policy: failed to find resource referenced by paramKind: 'example.com/v1, Kind=Limit'",
  );
});

it('one without a namespace is in the default one, with a warning if its binding looks elsewhere', async () => {
  const text = (namespace: string) => textOf(CONFIG_MAP, { name: 'a', namespace }, configMap('a', undefined, 'file'));
  const warnings = async (namespace: string) => (await loadText(text(namespace), 'a.yaml', 'repository')).problems;
  expect([await seen(text('default')), await warnings('default')]).toEqual([['file'], []]);
  expect([await seen(text('team')), await warnings('team')]).toMatchObject([
    NOT_FOUND,
    [{ severity: 'warning', line: 6 }],
  ]);
});

it.each([
  [textOf(CONFIG_MAP, { name: 'a' }, { ...FILES[0], data: { from: 5 } }), 'error', 'data.from', undefined],
  [
    textOf(LIMIT, { name: 'a' }, { ...LIMIT, metadata: { name: 'a' }, data: { form: '' } }, definition()),
    'warning',
    'data.form',
    'from',
  ],
  [textOf({ ...CONFIG_MAP, kind: 'configmap' }, { name: 'a' }), 'warning', 'spec.paramKind.kind', 'ConfigMap'],
])('what a server would refuse, drop or not find is said at load (%#)', async (text, severity, field, meant) => {
  const { problems } = await loadText(text, 'a.yaml', 'repository');
  expect(problems.map((each) => [each.severity, each.field, each.hint])).toEqual([
    [severity, field, meant && `did you mean "${meant}"?`],
  ]);
});

it('a configuration holds only what a binding selects, and asks a cluster only for the rest', async () => {
  const load = (reference: object) => configurationFromText(textOf(CONFIG_MAP, reference, ...FILES), 'repository');
  const [whole, lacking] = [await load({ name: 'a', namespace: 'team' }), await load({ name: 'b', namespace: 'team' })];
  expect([whole.objects, followedParameterKinds(whole), missingParameters(whole)]).toEqual([[FILES[0]], [], []]);
  expect([lacking.objects, followedParameterKinds(lacking)]).toEqual([undefined, [CONFIG_MAP]]);
  expect(missingParameters(lacking)).toEqual([
    expect.stringContaining('no ConfigMap is known for the paramRef team/b'),
  ]);
});

it('a mutating policy takes them too', async () => {
  const mutations = [jsonPatch("[JSONPatch{op: 'add', path: '/metadata/labels', value: {'from': params.data.from}}]")];
  const paramRef = { name: 'a', parameterNotFoundAction: 'Deny' };
  const text = documents(...stored.mutating('m', { paramKind: CONFIG_MAP, mutations }, [{ paramRef }]), ...FILES);
  const engine = await compileAdmission(await configurationFromText(text, 'repository'));
  expect((await engine.review(requestFor(POD), 'admit')).object?.metadata.labels).toEqual({ from: 'file a' });
});
