import { HookIndex } from '@usher/admission';
import { objectsView } from '@usher/api';
import { describe, expect, test } from 'vitest';
import {
  checks,
  conditions,
  engineOf,
  jsonPatch,
  matching,
  mutating,
  namespace,
  POD,
  requestFor,
  rule,
  validating,
  widget,
  widgetDefinition,
} from './test-support/policies.ts';

async function matches(spec: object, request = requestFor(POD), binding = {}, options = {}) {
  const engine = await engineOf(validating('p', { ...checks('false'), ...spec }, [binding]), options);
  const outcome = await engine.review(request, 'validate');
  // A trace goes round the index, and must come to the same end.
  expect((await engine.review(request, 'validate', { trace: 'steps' })).status).toEqual(outcome.status);
  expect(outcome.violations.filter(({ cause }) => cause === 'error')).toEqual([]);
  return !outcome.allowed;
}

const exec = requestFor(POD, {}, { operation: 'CONNECT', subResource: 'exec', object: { kind: 'PodExecOptions' } });
const aNamespace = (labels = {}, more = {}) =>
  requestFor('/v1/namespaces/Namespace', { metadata: { name: 'team', labels } }, { name: 'team', ...more });

describe('rules', () => {
  test.each([
    [{ resources: ['pods'] }, requestFor(POD), true],
    [{ resources: ['services'] }, requestFor(POD), false],
    [{ resources: ['*'] }, exec, false],
    [{ resources: ['*/*'] }, exec, true],
    [{ resources: ['*/*'] }, requestFor(POD), true],
    [{ resources: ['pods/*'] }, requestFor(POD), true],
    [{ resources: ['*/exec'] }, exec, true],
    [{ resources: ['pods/attach'] }, exec, false],
    [{ operations: ['UPDATE'] }, requestFor(POD), false],
    [{ apiGroups: ['apps'] }, requestFor(POD), false],
    [{ resourceNames: ['x'] }, requestFor(POD), true],
    [{ resourceNames: ['y'] }, requestFor(POD), false],
    [{ scope: 'Namespaced' }, requestFor(POD), true],
    [{ scope: 'Cluster' }, requestFor(POD), false],
    [{ scope: 'Cluster' }, aNamespace(), true],
    [{ scope: 'Namespaced' }, aNamespace(), false],
  ])('%j, case %#', async (more, request, expected) => {
    expect(await matches(matching(more), request)).toBe(expected);
  });

  test('an exclusion wins, and a binding can only narrow', async () => {
    const pods = [rule({ resources: ['pods'] })];
    expect(await matches(matching({}, { excludeResourceRules: pods }))).toBe(false);
    expect(await matches({}, requestFor(POD), { matchResources: {} })).toBe(true);
    expect(await matches({}, widget(), { matchResources: { resourceRules: pods } })).toBe(false);
    expect(
      await matches(matching({ resources: ['widgets'] }), requestFor(POD), { matchResources: { resourceRules: pods } }),
    ).toBe(false);
  });

  test('reviews are exempt, but not a resource of the same name in another group', async () => {
    expect(await matches({}, requestFor('authentication.k8s.io/v1/tokenreviews/TokenReview'))).toBe(false);
    expect(await matches({}, requestFor('example.com/v1/tokenreviews/TokenReview'))).toBe(true);
  });

  test('the index does not grow with the resources that callers name', async () => {
    const { hooks } = await engineOf(validating('p', { ...checks('true'), ...matching({ resources: ['pods'] }) }));
    let plans = 0;
    const index = new HookIndex(hooks, (mayMatch) => (plans++, hooks.filter(mayMatch)));
    for (let n = 0; n < 100; n++) expect(index.planFor(requestFor(`g${n}/v1/r${n}/K`))).toEqual([]);
    expect(index.planFor(requestFor(POD))).toEqual(hooks);
    expect(plans).toBe(2);
  });
});

describe('selectors', () => {
  const prod = { matchLabels: { env: 'prod' } };
  const labelled = { metadata: { labels: { env: 'prod' } } };
  const inProd = matching({}, { namespaceSelector: prod });
  const cluster = objectsView([namespace('team', { env: 'prod' }), namespace('other')]);

  test('objectSelector looks at the new object and the old, and never matches a CONNECT', async () => {
    const spec = matching({}, { objectSelector: prod });
    expect(await matches(spec, requestFor(POD, labelled))).toBe(true);
    expect(await matches(spec, requestFor(POD))).toBe(false);
    expect(await matches(spec, requestFor(POD, {}, { operation: 'UPDATE', oldObject: labelled }))).toBe(true);
    const objectSelector = { matchExpressions: [{ key: 'constructor', operator: 'DoesNotExist' }] };
    expect(await matches(matching({}, { objectSelector }), requestFor(POD, labelled))).toBe(true);
    expect(await matches(matching({ resources: ['*/*'] }, { objectSelector }), exec)).toBe(false);
  });

  test('namespaceSelector reads the cluster, or the Namespace that is being written', async () => {
    expect(await matches(inProd, requestFor(POD), {}, { cluster })).toBe(true);
    expect(await matches(inProd, requestFor(POD, {}, { namespace: 'other' }), {}, { cluster })).toBe(false);
    expect(await matches(inProd, requestFor('/v1/nodes/Node', {}, { namespace: '' }), {}, { cluster })).toBe(true);
    expect(await matches(inProd, aNamespace(), {}, { cluster })).toBe(false);
    expect(await matches(inProd, aNamespace({}, { operation: 'DELETE', object: null }), {}, { cluster })).toBe(true);
  });

  test('a namespace that cannot be read follows failurePolicy, and only if the rest matches', async () => {
    const broken = { cluster: { ...cluster, namespace: () => Promise.reject(new Error('connection refused')) } };
    const review = async (spec: object) =>
      (await engineOf(validating('p', { ...checks('true'), ...spec }), broken)).review(requestFor(POD), 'validate');
    expect((await review(inProd)).status?.message).toBe(
      `ValidatingAdmissionPolicy 'p.static.k8s.io' denied request: failed to configure policy: failed to read namespace "team": connection refused`,
    );
    expect((await review({ ...inProd, failurePolicy: 'Ignore' })).allowed).toBe(true);
    expect((await review(matching({ resourceNames: ['y'] }, { namespaceSelector: prod }))).allowed).toBe(true);
  });

  test('requests that wait at the same time do not share a result', async () => {
    const slow = { ...cluster, namespace: async (name: string) => cluster.namespace(name) };
    const policies = ['a', 'b'].flatMap((name) => validating(name, { ...checks('false'), ...inProd }));
    const engine = await engineOf(policies, { cluster: slow });
    const outcomes = await Promise.all(
      ['team', 'other', 'team'].map((name) => engine.review(requestFor(POD, {}, { namespace: name }), 'validate')),
    );
    expect(outcomes.map(({ violations }) => violations.length)).toEqual([2, 0, 2]);
  });
});

describe('matchConditions', () => {
  test('a false one wins over an error', async () => {
    expect(await matches(conditions('object.nope == 1', 'false'))).toBe(false);
  });

  test('errors are joined', async () => {
    const engine = await engineOf(
      validating('p', { ...checks('true'), ...conditions('object.a == 1', 'object.b == 1') }),
    );
    expect((await engine.review(widget(), 'validate')).violations[0]?.message).toBe(
      "[expression 'object.a == 1' resulted in error: no such key: a, expression 'object.b == 1' resulted in error: no such key: b]",
    );
  });
});

describe('matchPolicy', () => {
  const v2 = matching({ apiGroups: ['example.com'], apiVersions: ['v2'], resources: ['widgets'] });
  const defined = (strategy?: string) => ({ cluster: objectsView([widgetDefinition(strategy)]) });
  const messageFor = async (spec: object, request = widget(), options = {}) => {
    const messageExpression =
      "string(object.apiVersion) + ' ' + request.resource.version + request.requestResource.version";
    const engine = await engineOf(
      validating('p', { validations: [{ expression: 'false', messageExpression }], ...spec }),
      options,
    );
    return (await engine.review(request, 'validate')).violations[0]?.message;
  };

  test('a custom resource without a conversion webhook is converted', async () => {
    expect(await messageFor(v2, widget(), defined())).toBe('example.com/v2 v2v1');
  });

  test('a mutation in another version comes back in the version that arrived', async () => {
    const mutations = [jsonPatch('[JSONPatch{op: "add", path: "/spec/saw", value: object.apiVersion}]')];
    const engine = await engineOf(mutating('m', { ...v2, mutations }), defined());
    expect((await engine.review(widget(), 'mutate')).object).toEqual(widget({ saw: 'example.com/v2' }).object);
  });

  test('a version that Usher cannot convert to is an error, not a miss', async () => {
    const cannot = /^failed to convert object version/;
    expect(await messageFor(v2)).toMatch(cannot);
    expect(await messageFor(v2, widget(), defined('Webhook'))).toMatch(cannot);
    expect(await messageFor({ ...v2, failurePolicy: 'Ignore' })).toBeUndefined();
  });

  test('a built-in kind is converted, and a mutation of it comes back', async () => {
    const request = requestFor('autoscaling/v1/horizontalpodautoscalers/HorizontalPodAutoscaler', {
      spec: { maxReplicas: 3, targetCPUUtilizationPercentage: 90 },
    });
    const lower = "[JSONPatch{op: 'replace', path: '/spec/metrics/0/resource/target/averageUtilization', value: 70}]";
    const engine = await engineOf(
      mutating('m', { ...matching({ apiVersions: ['v2'] }), mutations: [jsonPatch(lower)] }),
    );
    const mutated = (await engine.review(request, 'mutate')).object;
    expect(mutated.apiVersion).toBe('autoscaling/v1');
    expect(mutated.spec).toEqual({ maxReplicas: 3, targetCPUUtilizationPercentage: 70 });
  });

  test('a version that does not exist is a miss', async () => {
    expect(await messageFor(matching({ apiVersions: ['v9'] }), widget(), defined())).toBeUndefined();
    expect(await messageFor(matching({ apiVersions: ['v2'] }), requestFor(POD))).toBeUndefined();
  });

  test('Exact goes by what the client sent, not by what the server converted it to', async () => {
    const converted = widget({}, { requestResource: { group: 'example.com', version: 'v2', resource: 'widgets' } });
    const exact = (version: string) => matching({ apiVersions: [version] }, { matchPolicy: 'Exact' });
    expect(await messageFor(exact('v2'))).toBeUndefined();
    expect(await messageFor(exact('v1'), converted)).toBeUndefined();
    expect(await messageFor(exact('v2'), converted, defined())).toBe('example.com/v2 v2v2');
    expect(await messageFor(matching({ apiVersions: ['v1'] }), converted)).toBe('example.com/v1 v1v2');
  });

  test('an exclusion of another version holds only if that version is known', async () => {
    const spec = matching({}, { excludeResourceRules: v2.matchConstraints.resourceRules });
    expect(await matches(spec, widget(), {}, defined('Webhook'))).toBe(false);
    expect(await matches(spec, widget())).toBe(true);
  });
});
