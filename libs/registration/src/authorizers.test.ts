import { authorizationOf } from '@usher/dialects/usher';
import { compileChain } from '@usher/authorization';
import { configurationFromText } from '@usher/dialects';
import { compileExpression } from '@usher/manifests';
import { documents, podPolicy } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { needsOf } from './access.ts';
import { authorizationFiles } from './authorizers.ts';
import { defaultExemptions } from './exemptions.ts';

const target = { name: 'usher', endpoint: { url: 'https://127.0.0.1:8443' }, exemptions: defaultExemptions('own') };
const access = { name: 'usher', identity: { kind: 'User', name: 'usher' }, reads: [] } as const;

const configurationOf = (decision: string, ...expressions: string[]) =>
  configurationFromText(
    documents({
      apiVersion: 'usher/v1',
      kind: 'AuthorizationPolicy',
      metadata: { name: 'rule' },
      spec: { decision, matchConditions: expressions.map((expression, index) => ({ name: `c${index}`, expression })) },
    }),
  );

const by = (user: string, groups: string[] = [], extra = {}) => ({ user, uid: '', groups, extra });
const asking = (verb: string, resource: string, more = {}) => ({
  resourceAttributes: { namespace: '', group: '', version: 'v1', subresource: '', name: '', verb, resource, ...more },
});
const HEALTH = { nonResourceAttributes: { verb: 'get', path: '/healthz' } };

interface Entry {
  webhook?: { failurePolicy: string; matchConditions: { expression: string }[] };
}

/** The failure policies of the entries that kube-apiserver would call. No condition may err. */
function routing(configuration: Awaited<ReturnType<typeof configurationOf>>) {
  const [file] = authorizationFiles(configuration, target, access, '/etc')['authorization-configuration.yaml']!;
  const webhooks = (file as { authorizers: Entry[] }).authorizers.flatMap(({ webhook }) => webhook ?? []);
  const holds = (expression: string, request: object) => {
    const result = compileExpression('authorizerCondition', expression).program?.evaluate({
      request: request as never,
    });
    expect(result, expression).toBeTypeOf('boolean');
    return result;
  };
  return (request: object) =>
    webhooks
      .filter(({ matchConditions }) => matchConditions.every(({ expression }) => holds(expression, request)))
      .map(({ failurePolicy }) => failurePolicy);
}

describe.each(['Allow', 'Deny'])('with %s rules', (decision) => {
  const selector = { labelSelector: { requirements: [{ key: 'a', operator: 'Exists', values: [] }] } };
  const requests = [by('jane', ['dev']), by('bob', [], { ticket: ['open'] }), by('system:kube-scheduler')].flatMap(
    (who) =>
      [HEALTH, asking('get', 'pods'), asking('delete', 'secrets'), asking('list', 'pods', selector)].map((what) => ({
        ...who,
        ...what,
      })),
  );

  test.each([
    "request.user == 'jane' // it's a comment",
    "request.resourceAttributes.verb == 'get'",
    "has(request.nonResourceAttributes) && request.nonResourceAttributes.path == '/healthz'",
    "request.?resourceAttributes.?verb.orValue('') != 'get'",
    "request.extra['ticket'][0] == 'open'",
    "request.extra.ticket.exists(t, t == 'open')",
    "request.groups[0] == 'dev'",
    'int(request.user) > 1',
    'has(request.resourceAttributes) && !has(request.resourceAttributes.labelSelector)',
  ])('every request that Usher would decide is sent once: %s', async (expression) => {
    const configuration = await configurationOf(decision, expression);
    const [chain, route] = [await compileChain(authorizationOf(configuration), {}), routing(configuration)];
    for (const request of requests) {
      const verdict = await chain.authorize(request as never);
      expect(route(request).length).toBeOneOf(verdict.decision === 'NoOpinion' ? [0, 1] : [1]);
    }
  });
});

test('what no rule can decide is not sent, and what the cluster needs does not fail closed', async () => {
  const secrets = "has(request.resourceAttributes) && request.resourceAttributes.resource != 'pods'";
  const route = routing(await configurationOf('Deny', secrets));
  const node = by('system:node:a', ['system:nodes']);
  expect(route({ ...by('jane'), ...HEALTH })).toEqual([]);
  expect(route({ ...by('jane'), ...asking('get', 'pods') })).toEqual([]);
  expect(route({ ...by('jane'), ...asking('get', 'secrets') })).toEqual(['Deny']);
  expect(route({ ...by('usher'), ...asking('list', 'namespaces') })).toEqual([]);
  expect(route({ ...by('usher'), ...asking('get', 'secrets') })).toEqual(['Deny']);
  expect(route({ ...node, ...asking('get', 'secrets') })).toEqual(['NoOpinion']);
  expect(route({ ...node, ...asking('impersonate', 'groups') })).toEqual(['Deny']);
});

test('oldObject is granted for the resources that a rule names, and never for all', async () => {
  const granted = async (expression: string) => {
    const { permissions, warnings } = needsOf(await configurationOf('Deny', expression, 'oldObject != null'), access);
    return { reads: permissions.filter(({ verbs }) => verbs.join() === 'get,list'), warnings: warnings.length };
  };
  const attributes = 'request.resourceAttributes';
  expect(await granted(`${attributes}.group == 'apps' && ${attributes}.resource == 'deployments'`)).toMatchObject({
    reads: [{ apiGroups: ['apps'], resources: ['deployments'] }],
    warnings: 0,
  });
  expect(await granted(`${attributes}.resource == 'pods' && ${attributes}.verb == 'delete'`)).toMatchObject({
    reads: [{ apiGroups: ['*'], resources: ['pods'] }],
    warnings: 0,
  });
  expect(await granted(`${attributes}.resource != 'pods'`)).toEqual({ reads: [], warnings: 1 });
});

test("grants a watch of the parameters that a repository's files lack", async () => {
  const spec = { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } };
  const paramRef = '"paramRef":{"name":"a","parameterNotFoundAction":"Deny"},$&';
  const text = podPolicy('p', 'true', 'p', spec).replace('"validationActions"', paramRef);
  const { permissions } = needsOf(await configurationFromText(text, 'repository'), access);
  expect(permissions).toContainEqual({ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] });
});
