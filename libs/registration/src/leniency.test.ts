import { compileExpression, type Rule } from '@usher/manifests';
import { expect, test } from 'vitest';
import { findGaps } from './coverage.ts';
import { defaultExemptions } from './exemptions.ts';
import type { Hook } from './hooks.ts';
import { registeredIn } from './live.ts';
import { configurationsFor } from './webhooks.ts';

const target = { name: 'usher', endpoint: { url: 'https://127.0.0.1:8443' }, exemptions: defaultExemptions('own') };

/** Each resource, with every group and version that serves it. */
const RESOURCES = [
  { resource: 'pods', namespaced: true, served: [['', 'v1']] },
  { resource: 'namespaces', namespaced: false, served: [['', 'v1']] },
  {
    resource: 'events',
    namespaced: true,
    served: [
      ['', 'v1'],
      ['events.k8s.io', 'v1'],
    ],
  },
  {
    resource: 'things',
    namespaced: true,
    served: [
      ['example.com', 'v1'],
      ['example.com', 'v2'],
    ],
  },
  { resource: 'globals', namespaced: false, served: [['example.com', 'v2']] },
];
const REQUESTS = RESOURCES.flatMap((each) =>
  each.served.flatMap((asked) =>
    ['', 'status'].flatMap((subResource) =>
      ['CREATE', 'DELETE'].map((operation) => ({ ...each, asked, subResource, operation })),
    ),
  ),
);
type Request = (typeof REQUESTS)[number];

/** kube-apiserver's matching, written apart from the code under test. */
function matches(rule: Rule, request: Request, [group, version]: string[]): boolean {
  const has = (names: string[], name: string) => names.includes('*') || names.includes(name);
  const parts = rule.resources.map((each) => each.split('/'));
  return (
    has(rule.apiGroups, group!) &&
    has(rule.apiVersions, version!) &&
    has(rule.operations, request.operation) &&
    has([rule.scope], request.namespaced ? 'Namespaced' : 'Cluster') &&
    parts.some(([parent, sub = '']) => has([parent!], request.resource) && has([sub], request.subResource))
  );
}

const matchedAs = (rules: readonly Rule[], request: Request) =>
  [request.asked, ...request.served].find((version) => rules.some((rule) => matches(rule, request, version)));

function receiver({
  rules,
  matchConditions = [],
}: {
  rules?: Rule[];
  matchConditions?: { name: string; expression: string }[];
}) {
  const condition = matchConditions.find(({ name }) => name === 'not-strict');
  const program = condition && compileExpression('matchCondition', condition.expression).program!;
  return (request: Request): boolean => {
    const [group, version] = matchedAs(rules!, request) ?? [];
    if (!version) return false;
    const { resource, operation, subResource, namespaced } = request;
    const inNamespace = (namespaced || resource === 'namespaces') && { namespace: 'team' };
    const shown = {
      resource: { group, version, resource },
      operation,
      ...(subResource && { subResource }),
      ...inNamespace,
    };
    const result = condition ? program!.evaluate({ request: shown }) : true;
    expect(result).toBeTypeOf('boolean');
    return result === true;
  };
}

test('each request that a hook wants is sent once, and fails open only if no strict hook may want it', () => {
  let seed = 18;
  const pick = <T>(...choices: T[]): T =>
    choices[Math.floor(((seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647) * choices.length)]!;
  const hook = (): Hook => {
    const rule = {
      apiGroups: pick([''], [''], ['example.com'], ['events.k8s.io'], ['', 'example.com'], ['*']),
      apiVersions: pick(['v1'], ['v2'], ['*']),
      operations: pick(['CREATE'], ['CREATE', 'DELETE'], ['*']),
      resources: pick(
        ['pods'],
        ['pods/*'],
        ['events', 'things'],
        ['namespaces', 'globals'],
        ['*'],
        ['*/status'],
        ['*/*'],
      ),
      scope: pick('*', '*', 'Namespaced', 'Cluster'),
    } as Rule;
    const selections = [{ namespaceSelectors: [], objectSelectors: [] }];
    const common = { kind: 'A', name: 'a', phase: 'validate', tier: 'static', matchPolicy: 'Equivalent' } as const;
    return { ...common, rules: [rule], selections, failsClosed: pick(true, false) };
  };
  const seen = { Fail: 0, Ignore: 0, conditions: 0 };

  for (let round = 0; round < 100; round++) {
    const hooks = [hook(), hook(), hook(), hook()];
    const registered = registeredIn(configurationsFor(hooks, target));
    const webhooks = registered.validate.map((each) => ({ ...each, receives: receiver(each) }));
    seen.conditions += Number(JSON.stringify(registered).includes('not-strict'));
    expect(findGaps(hooks, registered), JSON.stringify(hooks)).toEqual([]);

    for (const request of REQUESTS) {
      const wanting = hooks.filter(({ rules }) => matchedAs(rules, request));
      const policies = webhooks.filter(({ receives }) => receives(request)).map(({ failurePolicy }) => failurePolicy);
      // A strict rule counts in every version, even in one that is not served.
      const anyVersion = hooks.flatMap((each) => (each.failsClosed ? { ...each.rules[0]!, apiVersions: ['*'] } : []));
      const expected = wanting.length === 0 ? [] : [matchedAs(anyVersion, request) ? 'Fail' : 'Ignore'];
      if (policies.join() !== expected.join())
        expect({ request, hooks, policies }).toEqual({ request, hooks, policies: expected });
      for (const policy of policies) seen[policy]++;
    }
  }
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(20);
});
