import { filesInventory } from '@usher/inventory';
import { describe, expect, test } from 'vitest';
import { describeHooks, readConfiguration, readsOf, writeConfiguration } from '../index.ts';
import {
  ALWAYS,
  assign,
  config,
  configurationOf,
  constraint,
  creation,
  decide,
  expansion,
  inCel,
  messagesOf,
  namespace,
  ofKind,
  resource,
  saying,
} from './test-support/policies.ts';

const update = (request, metadata) => ({
  ...request,
  operation: 'UPDATE',
  oldObject: { ...request.object, metadata: { ...request.object.metadata, ...metadata } },
});
const deletion = ({ object, ...request }) => ({ ...request, operation: 'DELETE', object: null, oldObject: object });
const FAIL_OPEN = { gatekeeperFailurePolicy: 'Ignore' };

describe('match', () => {
  const team = { matchLabels: { team: 'a' } };

  test.each([
    [{}, creation('Node'), true],
    [ofKind('Pod', 'apps'), creation(), false],
    [ofKind('Pod', '*'), creation(), true],
    [ofKind('Widget', 'example.com'), creation('Widget'), true],
    [ofKind('Gadget', 'example.com'), creation('Widget'), false],
    [{ scope: 'Cluster' }, creation('Namespace'), true],
    [{ scope: 'Cluster' }, creation(), false],
    [{ scope: 'Namespaced' }, creation('Node'), false],
    [{ namespaces: ['*ho*'] }, creation(), true],
    [{ namespaces: ['*sho'] }, creation(), false],
    [{ namespaces: ['other'] }, creation('Node'), true],
    [{ namespaces: ['shop'] }, creation('Namespace'), false],
    [{ excludedNamespaces: ['sh*'] }, creation(), false],
    [{ excludedNamespaces: ['*'] }, creation('Node'), true],
    [{ name: 'web-*' }, creation('Pod', { name: undefined, generateName: 'web-' }), true],
    [{ name: 'web-' }, creation('Pod', { name: undefined, generateName: 'web-' }), false],
    [{ labelSelector: team }, creation(), false],
    [{ labelSelector: team }, update(creation(), { labels: { team: 'a' } }), true],
    [{ namespaceSelector: team }, creation(), true],
    [{ namespaceSelector: team }, creation('Pod', { namespace: 'other' }), false],
    [{ namespaceSelector: team }, creation('Namespace', { name: 'shop' }), false],
    [{ namespaceSelector: team }, creation('Node'), true],
    [{ source: 'Generated' }, creation(), false],
    [ofKind('Pod'), { ...update(creation()), subResource: 'ephemeralcontainers' }, true],
    [ofKind('Pod'), { ...update(creation()), subResource: 'status' }, false],
    [{}, deletion(creation()), false],
  ])('%j, case %#', async (match, request, matches) => {
    const objects = [ALWAYS, constraint({ match }), namespace('shop', { team: 'a' })];
    for (const context of [{}, { trace: 'steps' }])
      expect((await decide(objects, request, { context })).allowed).toBe(!matches);
  });

  test('naming the options of a CONNECT asks for it', async () => {
    const exec = {
      ...creation(),
      operation: 'CONNECT',
      subResource: 'exec',
      object: { apiVersion: 'v1', kind: 'PodExecOptions' },
    };
    expect(await messagesOf([ALWAYS, constraint({ match: ofKind('PodExecOptions') })], exec)).toEqual(['no']);
    expect(await messagesOf([ALWAYS, constraint()], exec)).toEqual([]);
  });

  test('the registration spares the namespaces that cannot match', async () => {
    const exempt = config({ match: [{ excludedNamespaces: ['b', 'c-*'], processes: ['*'] }] });
    const [{ match }] = describeHooks(
      await configurationOf(ALWAYS, exempt, constraint({ match: { excludedNamespaces: ['a'] } })),
    );
    expect(match.namespaceSelector.matchExpressions).toEqual([
      { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['a', 'b'] },
    ]);
  });
});

describe('answers', () => {
  const echo = saying('msg := input.parameters.say[_]');
  const says = (name, say, spec) => constraint({ parameters: { say }, ...spec }, name);

  test('denials are ordered by message, with warnings beside them', async () => {
    const warns = says('w', ['z', 'y'], { enforcementAction: 'warn' });
    const decision = await decide([
      echo,
      says('a', ['3', '1']),
      says('b', ['2']),
      warns,
      says('d', ['x'], { enforcementAction: 'dryrun' }),
    ]);
    expect(decision.status).toMatchObject({ code: 403, reason: 'Forbidden', message: '[a] 1\n[b] 2\n[a] 3' });
    expect(decision.warnings).toEqual(['[w] y', '[w] z']);
    expect(decision.hooks.find(({ hook }) => hook.name === 'd')).toMatchObject({
      evaluation: 'failed',
      action: 'audit',
    });
  });

  test.each([
    [{ deny: 'validation.gatekeeper.sh', warn: 'audit.gatekeeper.sh' }, ['Deny'], ['Warn']],
    [{ deny: 'audit.gatekeeper.sh' }, undefined, ['Deny']],
    [{ warn: '*', dryrun: 'validation.gatekeeper.sh' }, ['Warn', 'Audit'], ['Warn']],
    [{ deny: 'gator.gatekeeper.sh', warn: 'vap.k8s.io' }, undefined, undefined],
  ])('scoped as %j', async (scopes, ...expected) => {
    const scopedEnforcementActions = Object.entries(scopes).map(([action, name]) => ({
      action,
      enforcementPoints: [{ name }],
    }));
    const objects = [ALWAYS, constraint({ enforcementAction: 'scoped', scopedEnforcementActions })];
    const actionsIn = async (context) => (await decide(objects, creation(), { context })).violations[0]?.actions;
    expect([await actionsIn({}), await actionsIn({ background: true })]).toEqual(expected);
  });

  test('an error of the template is a violation under its action, even when failing open', async () => {
    const conflict = saying('msg := one', {
      rego: 'package rule\nviolation[{"msg": one}] { true }\none = ["a", "b"][_]',
    });
    const { allowed, warnings } = await decide([conflict, constraint({ enforcementAction: 'warn' })], creation(), {
      defaults: FAIL_OPEN,
    });
    expect([allowed, warnings]).toEqual([true, [expect.stringMatching(/^\[c\] template:3: eval_conflict_error/)]]);
    expect((await decide([saying('msg := 1'), constraint()])).status.code).toBe(500);
  });

  test.each([
    ['the inventory is not there', 'msg := data.inventory.cluster.v1.Node[_].kind'],
    ['the work is past its limit', 'msg := concat("", numbers.range(1, 10000000000))'],
  ])('when %s, it fails closed unless told otherwise', async (_, body) => {
    const objects = [saying(body), constraint()];
    expect(await decide(objects)).toMatchObject({ allowed: false, hooks: [{ evaluation: 'error' }] });
    expect(await decide(objects, creation(), { defaults: FAIL_OPEN })).toMatchObject({
      allowed: true,
      hooks: [{ evaluation: 'error' }],
    });
  });
});

describe('input', () => {
  const seen = async (request, target) =>
    JSON.parse(
      (await messagesOf([saying('msg := json.marshal(input) # namespaceObject\n', target), constraint()], request))[0],
    );

  test('is the request with its namespace', async () => {
    const request = creation();
    expect(await seen(request)).toEqual({
      parameters: {},
      review: { ...request, oldObject: null, options: null, namespaceObject: namespace('shop', expect.anything()) },
    });
    expect((await seen(creation('Namespace'))).review).not.toHaveProperty('namespace');
  });

  test('on a DELETE that the template names, has the old object twice', async () => {
    const { review } = await seen(deletion(creation()), { operations: ['DELETE'] });
    expect([review.object, review.oldObject]).toEqual([creation().object, creation().object]);
  });

  test('v1 has libs, and an object of violations counts by its keys', async () => {
    const source = {
      version: 'v1',
      rego: 'package rule\nimport data.lib.words\nviolation[{"msg": words.no, "n": n}] if some n in [1, 2]\nviolation[{"other": 1}] if true',
      libs: ['package lib.words\nno := "no"'],
    };
    expect(
      await messagesOf([saying('', { rego: undefined, code: [{ engine: 'Rego', source }] }), constraint()]),
    ).toEqual(['no']);
  });
});

describe('CEL', () => {
  test('beats Rego, and has params and anyObject', async () => {
    const validations = [
      { expression: 'object != null', messageExpression: 'variables.params.say + " " + variables.anyObject.kind' },
    ];
    const both = inCel({ validations }, { rego: ALWAYS.spec.targets[0].rego, operations: ['CREATE', 'DELETE'] });
    const objects = [both, constraint({ parameters: { say: 'keep' } })];
    expect([await messagesOf(objects), await messagesOf(objects, deletion(creation()))]).toEqual([[], ['keep Pod']]);
  });

  test.each([
    [{ matchCondition: [{ name: 'a', expression: 'variables.params != null' }] }, true],
    [{ matchConditions: [{ name: 'a', expression: 'false' }] }, false],
    [{ failurePolicy: 'Ignore' }, true],
  ])('with %j, an error lets it pass: %s', async (source, allowed) => {
    expect(
      (await decide([inCel({ validations: [{ expression: 'object.x == 1' }], ...source }), constraint()])).allowed,
    ).toBe(allowed);
  });
});

describe('the inventory', () => {
  const stored = (kind, name, home) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: home } });
  const inventory = filesInventory([
    stored('Service', 'a', 'x'),
    stored('Service', 'b', 'y'),
    stored('ConfigMap', 'c', 'x'),
    namespace('x'),
    namespace('y'),
  ]);
  const kinds = (...names) => names.map((kind) => ({ version: 'v1', kind }));
  const syncSet = (...names) => resource('syncset', 'SyncSet', 's', { gvks: kinds(...names) });
  const paths = saying('walk(data.inventory, [path, value]); value.kind; msg := concat(" ", path)');

  test('holds what the Config and the SyncSets name, less what is excluded', async () => {
    const sync = config({
      sync: { syncOnly: kinds('Service') },
      match: [{ excludedNamespaces: ['y'], processes: ['sync'] }],
    });
    expect(
      await messagesOf([paths, constraint(), sync, syncSet('Namespace', 'Pod', 'Unknown')], creation(), { inventory }),
    ).toEqual(['cluster v1 Namespace x', 'namespace x v1 Service a']);
  });

  test('has no empty level', async () => {
    const missing = saying(
      'not data.inventory.cluster; not data.inventory.namespace.y.v1.ConfigMap; not data.inventory.namespace.z; msg := "none"',
    );
    expect(await messagesOf([missing, constraint(), syncSet('Service', 'Node')], creation(), { inventory })).toEqual([
      'none',
    ]);
  });

  test('only kinds that a constraint can reach are watched', async () => {
    const reader = saying('msg := data.inventory.namespace[_][_].Ingress[_].kind; data.inventory.cluster.v1.Node[_]');
    const declared = '"[[{"groups": ["networking.k8s.io"], "versions": ["v1"], "kinds": ["Ingress"]}]]"';
    reader.metadata.annotations = { 'metadata.gatekeeper.sh/requires-sync-data': declared };
    expect(readsOf(await configurationOf(reader, constraint(), syncSet('Pod'))).map(({ kind }) => kind)).toEqual([
      'Ingress',
      'Node',
    ]);
    expect(readsOf(await configurationOf(reader, syncSet('Pod')))).toEqual([]);
  });

  test('is not copied, and may have to be waited for', async () => {
    const names = new Map([['a', stored('Service', 'a', 'x')]]);
    for (const method of ['keys', 'values', 'entries', Symbol.iterator]) names[method] = () => expect.unreachable();
    const slow = { collection: async (read) => ({ ...read, objects: new Map([['x', names]]) }) };
    const reader = saying('msg := data.inventory.namespace.x.v1.Service.a.kind');
    expect(
      await messagesOf([reader, constraint({}, 'a'), constraint({}, 'b')], creation(), { inventory: slow }),
    ).toEqual(['Service', 'Service']);
  });
});

describe('exempt namespaces', () => {
  const labels = { 'admission.gatekeeper.sh/ignore': 'yes' };
  const exempting = (process) => config({ match: [{ excludedNamespaces: ['sh*'], processes: [process] }] });

  test.each([
    [exempting('webhook'), [true, false]],
    [exempting('audit'), [false, true]],
    [exempting('mutation-webhook'), [false, false]],
    [namespace('shop', labels), [true, false]],
  ])('case %#', async (exemption, expected) => {
    const isAllowed = async (context) =>
      (await decide([ALWAYS, constraint(), exemption], creation(), { context })).allowed;
    expect([await isAllowed({}), await isAllowed({ background: true })]).toEqual(expected);
  });

  test('only a namespace that has the label, or is excluded, may have it', async () => {
    const objects = [ALWAYS, constraint({ match: ofKind('Pod') }), exempting('webhook')];
    const labelled = creation('Namespace', { labels });
    const requests = [
      labelled,
      update(labelled, { labels: {} }),
      update(labelled),
      creation('Namespace', { name: 'shop', labels }),
    ];
    expect(await Promise.all(requests.map(async (each) => (await decide(objects, each)).allowed))).toEqual([
      false,
      false,
      true,
      true,
    ]);
  });
});

describe('expansion', () => {
  const deployments = (more) => expansion('deployments', ['Deployment', 'apps'], ['Pod'], more);
  const shown = saying('msg := json.marshal(input.review.object)');
  const onPods = constraint({ match: ofKind('Pod') });

  test('a child is named, owned and mutated, and the parent is left alone', async () => {
    const request = creation('Deployment');
    const decision = await decide(
      [shown, onPods, deployments(), assign('spec.priority', 1, { match: { source: 'Generated' } })],
      request,
    );
    const [, prefix, child] = /^(.*?) (\{.*)$/.exec(decision.violations[0].message);
    expect([prefix, decision.object]).toEqual(['[Implied by deployments]', request.object]);
    expect(JSON.parse(child)).toMatchObject({
      kind: 'Pod',
      metadata: {
        name: 'web-pod',
        namespace: 'shop',
        labels: { app: 'web' },
        ownerReferences: [{ kind: 'Deployment', name: 'web' }],
      },
      spec: { priority: 1 },
    });
  });

  test("it goes on through levels, under the last template's action", async () => {
    const widgets = expansion('widgets', ['Widget', 'example.com'], ['Deployment', 'apps']);
    const request = creation('Widget', {}, { template: creation('Deployment').object });
    const { allowed, warnings } = await decide(
      [ALWAYS, onPods, widgets, deployments({ enforcementAction: 'warn' })],
      request,
    );
    expect([allowed, warnings]).toEqual([true, ['[c] [Implied by deployments] no']]);
  });

  test('a missing source is an error, but not for a constraint on originals', async () => {
    const broken = deployments({ templateSource: 'spec.other' });
    expect((await decide([ALWAYS, onPods, broken], creation('Deployment'))).status).toMatchObject({
      code: 500,
      message: expect.stringContaining('"spec.other"'),
    });
    const onOriginals = constraint({ match: { ...ofKind('Pod'), source: 'Original' } });
    expect((await decide([ALWAYS, onOriginals, broken], creation('Deployment'))).allowed).toBe(true);
  });
});

describe('the rest of Usher', () => {
  const onPods = constraint({ match: ofKind('Pod') });

  test('an Exception excuses', async () => {
    const spec = { policies: ['c'], match: { names: ['web'] }, expires: '2999-01-01T00:00:00Z', reason: 'old' };
    const decision = await decide([
      ALWAYS,
      onPods,
      { apiVersion: 'usher/v1', kind: 'Exception', metadata: { name: 'e' }, spec },
    ]);
    expect(decision).toMatchObject({ allowed: true, hooks: [{ evaluation: 'excepted', exception: 'e' }] });
  });

  test('a workload is judged by its Pod', async () => {
    const { status } = await decide([ALWAYS, onPods], creation('Deployment'), { defaults: { workloads: true } });
    expect(status.message).toBe('the Pods of this Deployment would be refused: [c] no');
  });

  test('an existing violation passes', async () => {
    const request = update(creation(), { labels: { app: 'old' } });
    expect((await decide([ALWAYS, onPods], request, { defaults: { existingViolations: 'allow' } })).allowed).toBe(true);
  });

  test('a snapshot holds every kind', async () => {
    const cel = inCel({ validations: [{ expression: 'true' }] }, { rego: ALWAYS.spec.targets[0].rego });
    const objects = [
      cel,
      onPods,
      config({}),
      assign('spec.priority', 1),
      expansion('e', ['Deployment', 'apps'], ['Pod']),
    ];
    const configuration = { ...(await configurationOf(...objects)), defaults: FAIL_OPEN };
    const stored = JSON.parse(JSON.stringify(writeConfiguration(configuration)));
    expect(await readConfiguration(stored, [], () => {})).toEqual(configuration);
  });
});
