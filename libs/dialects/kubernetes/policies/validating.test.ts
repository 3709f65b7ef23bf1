import { buildResponse, type Decision } from '@usher/admission';
import { noCluster, objectsView } from '@usher/api';
import { describe, expect, test, vi } from 'vitest';
import {
  checks,
  conditions,
  engineOf,
  matching,
  namespace,
  requestFor,
  validating,
  widget,
} from '../test-support/policies.ts';

const judge = async (objects: object[], request = widget(), options = {}) =>
  (await engineOf(objects, options)).review(request, 'validate');
const messages = ({ violations }: Decision) => violations.map(({ message }) => message);

describe('validations', () => {
  test('an allowed request needs no promise', async () => {
    const spec = { ...checks("namespaceObject.metadata.name == 'team'"), ...conditions('true') };
    const engine = await engineOf(validating('p', spec));
    expect(engine.review(widget(), 'admit')).toMatchObject({ allowed: true, status: undefined });
  });

  test('the first failure is the message, and every failure is a cause', async () => {
    const first = {
      validations: [{ expression: 'false', message: 'one', reason: 'Forbidden' }, { expression: ' 1 > 2 ' }],
    };
    const { status, violations } = await judge([
      ...validating('b', checks('object.nope == 1')),
      ...validating('a', first),
    ]);
    const denial = (name: string, text: string) =>
      `ValidatingAdmissionPolicy '${name}.static.k8s.io' with binding 'b0-${name}.static.k8s.io' denied request: ${text}`;
    expect(status).toEqual({
      status: 'Failure',
      code: 403,
      reason: 'Forbidden',
      message: denial('a', 'one'),
      details: {
        name: 'x',
        group: 'example.com',
        kind: 'widgets',
        causes: [
          { message: denial('a', 'one') },
          { message: denial('a', 'failed expression: 1 > 2') },
          { message: denial('b', "expression 'object.nope == 1' resulted in error: no such key: nope") },
        ],
      },
    });
    expect(violations[1]).toMatchObject({ cause: 'verdict', field: 'spec.validations[1].expression' });
  });

  test.each([
    [' padded ', 'padded'],
    ['\u0085a\ufeff', 'a\ufeff'],
    ['', 'fixed'],
    ['two\nlines', 'fixed'],
    ['é'.repeat(2561), 'fixed'],
    [undefined, 'fixed'],
  ])('messageExpression, case %#', async (text, expected) => {
    const validations = [{ expression: 'false', message: 'fixed', messageExpression: 'string(object.spec.text)' }];
    expect(messages(await judge(validating('p', { validations }), widget(text === undefined ? {} : { text })))).toEqual(
      [expected],
    );
  });

  test('Ignore excuses an error, but not a failure', async () => {
    const outcome = await judge(validating('p', { ...checks('object.nope == 1', 'false'), failurePolicy: 'Ignore' }));
    expect(messages(outcome)).toEqual(['failed expression: false']);
  });

  test('Warn and Audit let the request through', async () => {
    const outcome = await judge(validating('p', checks('true', 'false'), [{ validationActions: ['Warn', 'Audit'] }]));
    expect(outcome.allowed).toBe(true);
    expect(outcome.warnings).toEqual([
      "Validation failed for ValidatingAdmissionPolicy 'p.static.k8s.io' with binding 'b0-p.static.k8s.io': failed expression: false",
    ]);
    expect(JSON.parse(outcome.auditAnnotations.get('validation.policy.admission.k8s.io/validation_failure')!)).toEqual([
      {
        message: 'failed expression: false',
        policy: 'p.static.k8s.io',
        binding: 'b0-p.static.k8s.io',
        expressionIndex: 1,
        validationActions: ['Warn', 'Audit'],
      },
    ]);
  });

  test("upstream's key has the first audited failure, and Usher's own key all of them", async () => {
    const outcome = await judge(validating('p', checks('false', '1 > 2'), [{ validationActions: ['Audit'] }]));
    const annotations = buildResponse(widget(), outcome, 'validate', 'v').auditAnnotations!;
    expect(JSON.parse(annotations['validation.policy.admission.k8s.io_validation_failure']!)).toHaveLength(1);
    expect(JSON.parse(annotations['audited-failures']!)).toHaveLength(2);
  });

  test('annotations are trimmed, cut and not repeated; an error in one denies even under Warn', async () => {
    const auditAnnotations = [
      { key: 'k', valueExpression: 'string(object.spec.text)' },
      { key: 'none', valueExpression: 'null' },
    ];
    const policy = validating('p', { auditAnnotations }, [
      { validationActions: ['Warn'] },
      { validationActions: ['Warn'] },
    ]);
    const annotations = async (text: string) => [...(await judge(policy, widget({ text }))).auditAnnotations];
    expect(await annotations(' v ')).toEqual([['p.static.k8s.io/k', 'v']]);
    expect(await annotations('x'.repeat(20_000))).toEqual([['p.static.k8s.io/k', 'x'.repeat(10_240)]]);
    expect((await judge(policy)).allowed).toBe(false);
  });

  test('request has neither the uid nor the objects', async () => {
    const spec = checks(
      "dyn(request).uid == ''",
      'dyn(request).object == null',
      '!has(request.subResource)',
      '!request.dryRun',
    );
    expect(messages(await judge(validating('p', spec)))).toEqual([]);
  });

  test('a namespace that does not exist is a 404, even under Ignore', async () => {
    const policy = validating('p', { ...checks('namespaceObject != null'), failurePolicy: 'Ignore' });
    const { status } = await judge(policy, widget(), { cluster: { ...noCluster, namespace: () => undefined } });
    expect(status).toMatchObject({ code: 404, message: 'namespaces "team" not found' });
  });

  test('an exception follows failurePolicy', async () => {
    const request = widget(
      Object.defineProperty({}, 'trap', {
        enumerable: true,
        get: () => {
          throw new Error('boom');
        },
      }),
    );
    const spec = checks('object.spec.trap == 1');
    expect(messages(await judge(validating('p', spec), request))).toEqual(['internal error: boom']);
    expect((await judge(validating('p', { ...spec, failurePolicy: 'Ignore' }), request)).allowed).toBe(true);
  });
});

describe('variables', () => {
  const variables = (fields: Record<string, string>) => ({
    variables: Object.entries(fields).map(([name, expression]) => ({ name, expression })),
  });

  test('one that is never read cannot fail', async () => {
    const spec = { ...variables({ bad: 'object.nope' }), ...checks('true', 'variables.bad == 1') };
    expect(messages(await judge(validating('p', spec)))).toEqual([
      `expression 'variables.bad == 1' resulted in error: composited variable "bad" fails to evaluate: no such key: nope`,
    ]);
  });

  test('an identical one is computed once for all policies', async () => {
    const read = vi.fn(() => 1);
    const request = widget(Object.defineProperty({}, 'n', { enumerable: true, get: read }));
    const policy = (name: string) =>
      validating(name, { ...variables({ [name]: 'object.spec.n' }), ...checks(`variables.${name} == 1`) });
    await judge(policy('a'), request);
    const alone = read.mock.calls.length;
    read.mockClear();
    expect((await judge(['a', 'b', 'c'].flatMap(policy), request)).allowed).toBe(true);
    expect(read).toHaveBeenCalledTimes(alone);
  });

  test('the same text over different variables is not the same variable', async () => {
    const policy = (name: string, n: number) =>
      validating(name, {
        ...variables({ n: `${n}`, next: 'variables.n + 1' }),
        ...checks(`variables.next == ${n + 1}`),
      });
    expect(messages(await judge([...policy('a', 1), ...policy('b', 5)]))).toEqual([]);
  });

  test("a repeated name does not leak into another policy's variable", async () => {
    const plain = variables({ n: '1', copy: 'variables.n' });
    const repeated = { variables: [...plain.variables, { name: 'n', expression: '2' }] };
    const policies = [
      ...validating('a', { ...repeated, ...checks('variables.copy == 2') }),
      ...validating('b', { ...plain, ...checks('variables.copy == 1') }),
    ];
    expect(messages(await judge(policies))).toEqual([]);
  });

  test('one that reaches itself is an error', async () => {
    const spec = { ...variables({ a: 'dyn(variables).a' }), ...checks('variables.a == 1') };
    expect(messages(await judge(validating('p', spec)))[0]).toContain('refers to itself');
  });

  describe('cost', () => {
    // Each search costs 810,000 and little time, so twelve fit in the budget and thirteen do not.
    const request = widget({ text: 'a'.repeat(8990) });
    const search = (n: number) => `string(object.spec.text).contains(string(object.spec.text)) || ${n} < 0`;
    const searches = (count: number) => Array.from({ length: count }, (_, n) => search(n));
    const outOfBudget = 'validation failed due to running out of cost budget, no further validation rules will be run';

    test('validations share one budget', async () => {
      expect(messages(await judge(validating('p', checks(...searches(12))), request))).toEqual([]);
      expect(messages(await judge(validating('p', checks(...searches(13))), request))).toEqual([outOfBudget]);
    });

    test('a shared variable, and what it read, is charged to each policy once', async () => {
      const shared = variables({ inner: search(99), outer: 'variables.inner' });
      const policy = (name: string, count: number) =>
        validating(name, { ...shared, ...checks('variables.outer', 'variables.inner', ...searches(count)) });
      const { violations } = await judge([...policy('a', 0), ...policy('b', 11), ...policy('c', 12)], request);
      expect(violations.map(({ hook, message }) => [hook?.name, message])).toEqual([['c.static.k8s.io', outOfBudget]]);
    });

    test('messages can exhaust the budget though every validation passes', async () => {
      const { validations } = checks(...searches(12));
      const costly = { expression: 'true', messageExpression: `${search(0)} ? 'a' : 'b'` };
      const outcome = await judge(validating('p', { validations: [...validations, costly] }), request);
      expect(messages(outcome)[0]).toBe(`failed messageExpression: ${outOfBudget}`);
    });

    test('a costly policy gives way between its validations, and keeps their results', async () => {
      const engine = await engineOf(validating('p', checks('false', ...searches(5), '1 > 2')));
      let turns = 0;
      let ticker;
      const count = () => (ticker = setImmediate(() => (turns++, count())));
      count();
      const outcome = await engine.review(request, 'validate');
      clearImmediate(ticker);
      expect(messages(outcome)).toEqual(['failed expression: false', 'failed expression: 1 > 2']);
      expect(turns).toBeGreaterThanOrEqual(5);
    });

    test('costly policies let other work run, and stop at the deadline or when the caller leaves', async () => {
      const engine = await engineOf(['a', 'b'].flatMap((name) => validating(name, checks(...searches(2)))));
      await expect(engine.review(request, 'validate')).resolves.toMatchObject({ allowed: true });
      const late = await engine.review(request, 'validate', { deadline: 0 });
      expect(late.violations).toMatchObject([{ hook: { name: 'b.static.k8s.io' }, cause: 'error' }]);
      await expect(engine.review(request, 'validate', { signal: AbortSignal.abort() })).rejects.toThrow();
    });
  });
});

describe('authorizer', () => {
  const mayCreate = "authorizer.requestResource.check('create').allowed()";

  test('without a port, a decision is errored and not allowed', async () => {
    const spec = checks("authorizer.path('/x').check('get').errored()", `!${mayCreate}`);
    expect(messages(await judge(validating('p', spec)))).toEqual([]);
  });

  test('each question is asked once, and a replay repeats no effect', async () => {
    const authorize = vi.fn(async () => ({ allowed: false }));
    const [policy, matched] = [vi.fn(), vi.fn()];
    const activity = { evaluated: 0, denied: 0, timed: 0, seconds: 0 };
    const observer = { policy: () => policy, matchConditions: () => matched, activity: () => activity };
    const spec = { ...conditions('true'), ...checks('false', mayCreate) };
    const engine = await engineOf(validating('p', spec, [{}, {}]), { authorize, observer });
    const outcome = await engine.review(widget(), 'validate', { trace: 'steps' });

    expect(authorize.mock.calls.map((call: unknown[]) => call[0])).toEqual([
      {
        user: 'jane',
        groups: ['developers'],
        resourceAttributes: {
          group: 'example.com',
          version: '*',
          resource: 'widgets',
          namespace: 'team',
          name: 'x',
          verb: 'create',
        },
      },
    ]);
    expect(outcome.violations).toHaveLength(4);
    expect(outcome.trace).toHaveLength(6);
    expect(policy).toHaveBeenCalledTimes(4);
    expect(matched).toHaveBeenCalledTimes(2);
    expect(activity).toMatchObject({ evaluated: 1, denied: 1, timed: 2 });

    await engine.review(widget(), 'validate');
    expect(authorize).toHaveBeenCalledTimes(2);
  });

  test.each([
    ['rejects', () => Promise.reject(new Error('down'))],
    [
      'throws',
      () => {
        throw new Error('down');
      },
    ],
    ['never answers', () => new Promise<never>(() => {})],
  ])('a port that %s gives an errored decision', async (_, authorize) => {
    const engine = await engineOf(
      validating('p', checks("authorizer.requestResource.check('create').errored()", mayCreate)),
      { authorize },
    );
    const outcome = await engine.review(widget(), 'validate', { deadline: performance.now() + 20 });
    expect(messages(outcome)).toEqual([`failed expression: ${mayCreate}`]);
  });
});

describe('trace', () => {
  test('says why each policy ran or not, and shows the values that failed', async () => {
    const engine = await engineOf([
      ...validating('a', checks('true'), []),
      ...validating('b', { ...checks('true'), ...matching({ resources: ['pods'] }) }),
      ...validating('c', { ...checks('true'), ...conditions('false') }),
      ...validating('d', checks('true', 'object.spec.size < 3')),
    ]);
    const { trace } = await engine.review(widget({ size: 5 }), 'admit', { trace: 'values' });
    expect(trace).toMatchObject([
      { type: 'skipped', reason: 'the policy has no binding' },
      { type: 'skipped', reason: 'no rule covers the request' },
      { type: 'skipped', reason: 'matchCondition "c0" is false' },
      { type: 'matched', binding: 'b0-d.static.k8s.io' },
      { type: 'validation', index: 0, result: 'passed' },
      {
        type: 'validation',
        index: 1,
        result: 'failed',
        values: expect.arrayContaining([{ expression: 'object.spec.size', value: '5' }]),
      },
    ]);
  });

  test("hides a Secret's values", async () => {
    const engine = await engineOf(validating('p', checks("object.data.key == 'x'")));
    const request = requestFor('/v1/secrets/Secret', { data: { key: 'aHVudGVyMg==' } });
    const text = JSON.stringify((await engine.review(request, 'admit', { trace: 'values' })).trace);
    expect(text).toContain('(hidden)');
    expect(text).not.toContain('aHVudGVyMg');
  });
});

test('the list of hooks says which need more of a namespace than its name', async () => {
  const selecting = (key: string) => ({ matchResources: { namespaceSelector: { matchLabels: { [key]: 'x' } } } });
  const variables = [{ name: 'labels', expression: 'namespaceObject.metadata.labels' }];
  const { hooks } = await engineOf(
    [
      ...validating('a', checks("namespaceObject.metadata.name == 'x'"), [selecting('kubernetes.io/metadata.name')]),
      ...validating('b', checks('true'), [selecting('env')]),
      ...validating('c', { variables, ...checks("'env' in variables.labels") }),
    ],
    { cluster: objectsView([namespace('team')]) },
  );
  expect(hooks.map(({ readsNamespace }) => readsNamespace)).toEqual([false, true, true]);
});
