import type { HookActivity, HookDescription } from '@usher/admission';
import { noCluster } from '@usher/api';
import { describe, expect, test } from 'vitest';
import {
  checks,
  conditions,
  engineOf,
  jsonPatch,
  mutating,
  rule,
  validating,
  widget,
} from './test-support/policies.ts';
import type { CallWebhook } from './webhooks/ports.ts';

function webhook(kind: 'Mutating' | 'Validating', name: string, more = {}) {
  const hook = {
    name: `${name}.example.com`,
    clientConfig: { url: 'https://127.0.0.1:1/' },
    rules: [rule()],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${kind}WebhookConfiguration`,
    metadata: { name: `${name}.static.k8s.io` },
    webhooks: [{ ...hook, ...more }],
  };
}

/** Stands in for the dispatcher. Hooks whose name starts with `adds` append it to `spec.log`. */
function backend() {
  const calls: string[] = [];
  const callWebhook: CallWebhook = async ({ name, body }) => {
    const { request, ...head } = JSON.parse(body);
    const short = name.split('.')[0]!;
    calls.push(short);
    const patch = btoa(JSON.stringify([{ op: 'add', path: '/spec/log/-', value: short }]));
    const response = {
      uid: request.uid,
      allowed: true,
      ...(short.startsWith('adds') && { patchType: 'JSONPatch', patch }),
    };
    return { body: JSON.stringify({ ...head, response }) };
  };
  return { calls, callWebhook };
}

const ifNeeded = { reinvocationPolicy: 'IfNeeded' };
const policy = (more = {}) =>
  mutating('z', { mutations: [jsonPatch('[JSONPatch{op: "add", path: "/spec/log/-", value: "policy"}]')], ...more });

async function run(objects: object[], context = {}, options = {}) {
  const { calls, callWebhook } = backend();
  const engine = await engineOf(objects, { callWebhook, ...options });
  const outcome = await engine.review(widget({ log: [] }), 'admit', context);
  return { calls, outcome, log: (outcome.object?.spec as { log: string[] }).log };
}

describe('the chain', () => {
  test('policies come before webhooks, and a refusal ends it', async () => {
    const hooks = [webhook('Validating', 'last'), webhook('Mutating', 'adds'), ...policy()];
    expect(await run(hooks)).toMatchObject({ log: ['policy', 'adds'], calls: ['adds', 'last'] });
    expect(await run([...hooks, ...validating('v', checks('false'))])).toMatchObject({
      calls: ['adds'],
      outcome: { allowed: false },
    });
  });

  test('a webhook is reinvoked only if something else has changed the object since', async () => {
    expect((await run([webhook('Mutating', 'adds', ifNeeded), ...policy()])).log).toEqual(['policy', 'adds']);
    expect((await run([webhook('Mutating', 'a', ifNeeded), webhook('Mutating', 'adds')])).calls).toEqual([
      'a',
      'adds',
      'a',
    ]);
    expect((await run([webhook('Mutating', 'adds', ifNeeded), ...policy(ifNeeded)])).log).toEqual([
      'policy',
      'adds',
      'policy',
      'adds',
    ]);
  });

  test('skipWebhooks calls none, and names those that matched', async () => {
    const hooks = [
      webhook('Mutating', 'adds'),
      webhook('Validating', 'v'),
      webhook('Validating', 'w', conditions('false')),
      ...policy(),
    ];
    const { calls, outcome } = await run(hooks, { skipWebhooks: true });
    expect(calls).toEqual([]);
    expect(outcome.leftOut.map(({ name }) => name)).toEqual(['adds.example.com', 'v.example.com']);
  });

  test("a webhook's condition that errs is a 403, unless it is ignored", async () => {
    const erring = (more = {}) => run([webhook('Validating', 'v', { ...conditions('object.nope == 1'), ...more })]);
    expect((await erring()).outcome.status).toMatchObject({
      code: 403,
      message: `widgets.example.com "x" is forbidden: expression 'object.nope == 1' resulted in error: no such key: nope`,
    });
    expect(await erring({ failurePolicy: 'Ignore' })).toMatchObject({ calls: [], outcome: { allowed: true } });
  });

  test("a missing namespace fails a webhook's selector, even under Ignore", async () => {
    const hook = webhook('Validating', 'v', {
      namespaceSelector: { matchLabels: { a: 'b' } },
      failurePolicy: 'Ignore',
    });
    const { outcome } = await run([hook], {}, { cluster: { ...noCluster, namespace: () => undefined } });
    expect(outcome.status?.code).toBe(404);
  });
});

test('compiling many policies lets the event loop run', async () => {
  const policies = Array.from({ length: 20 }, (_, n) => validating(`p${n}`, checks('true'))).flat();
  const turns = new Set<number>();
  let turn = 0;
  const observer = {
    policy() {
      turns.add(turn);
      setImmediate(() => turn++);
      for (const until = performance.now() + 1; performance.now() < until;);
      return () => {};
    },
  };
  await engineOf(policies, { observer });
  expect(turns.size).toBeGreaterThan(3);
});

test('a validator is counted and traced after a second pass of mutation', async () => {
  const activities: Record<string, HookActivity> = {};
  const activity = ({ plugin }: HookDescription) =>
    (activities[plugin] = { evaluated: 0, denied: 0, timed: 0, seconds: 0 });
  const mutations = [jsonPatch("[JSONPatch{op: 'add', path: '/spec/added', value: true}]")];
  const engine = await engineOf([...mutating('m', { mutations, ...ifNeeded }), ...validating('v', checks('true'))], {
    observer: { activity },
  });
  const { trace = [] } = await engine.review(widget(), 'admit', { trace: 'steps' });
  expect(activities).toMatchObject({
    MutatingAdmissionPolicy: { evaluated: 1 },
    ValidatingAdmissionPolicy: { evaluated: 1 },
  });
  expect(trace.filter(({ type }) => type === 'matched')).toHaveLength(2);
});
