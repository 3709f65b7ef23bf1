import type { SubjectAccessReviewStatus } from '@usher/api';
import type { AuthorizationPolicy } from '@usher/dialects/usher';
import type { WebhookAuthorizerConfiguration } from '@usher/manifests';
import { until } from '@usher/testing';
import { expect, test } from 'vitest';
import { compileChain } from './chain.ts';
import { accessCheck } from './cluster-authorizer.ts';
import { reachOf } from './reach.ts';
import { CallError } from './review-client.ts';
import { TestClock } from './test-support/clock.ts';
import { asking, policy, recordInto } from './test-support/fixtures.ts';
import { statusOf } from './verdict.ts';

const ERRS = "request.nonResourceAttributes.path == '/'";
type Remote = Partial<WebhookAuthorizerConfiguration> & {
  answer: Partial<SubjectAccessReviewStatus> | Error | 'hangs';
};

async function setUp(authorizationPolicies: AuthorizationPolicy[], remotes: Record<string, Remote> = {}) {
  const [clock, events, asked] = [new TestClock(), [] as string[], [] as string[]];
  const defaults: WebhookAuthorizerConfiguration = {
    timeoutMs: 10_000,
    authorizedTtlMs: 1000,
    unauthorizedTtlMs: 1000,
    cacheAuthorizedRequests: true,
    cacheUnauthorizedRequests: true,
    subjectAccessReviewVersion: 'v1',
    failurePolicy: 'NoOpinion',
    kubeConfigFile: '/unused',
    matchConditions: [],
  };
  const authorizers = Object.entries(remotes).map(([name, remote]) => ({ name, webhook: { ...defaults, ...remote } }));
  const source = { authorizationPolicies, authorization: { authorizers } };
  const chain = await compileChain(source, {
    clock,
    metrics: (type, name) => recordInto(events, `${type} ${name} `),
    clientFor: (name) => async () => {
      const { answer } = remotes[name]!;
      asked.push(name);
      if (answer instanceof Error) throw answer;
      return answer === 'hangs' ? new Promise(() => {}) : { allowed: false, ...answer };
    },
  });
  return { chain, source, clock, events, asked, status: async () => statusOf(await chain.authorize(asking())) };
}

test('every Deny comes before every Allow, and both before the webhooks', async () => {
  const policies = [policy('a', 'Allow', "request.user != 'eve'"), policy('z', 'Deny', "request.user == 'bob'")];
  const { chain, events } = await setUp(policies, { remote: { answer: { denied: true, reason: 'remote' } } });
  expect(chain.authorize(asking({}, 'bob'))).toEqual({ decision: 'Deny', reason: 'z' });
  expect(chain.authorize(asking({}, 'jane'))).toEqual({ decision: 'Allow', reason: 'a' });
  expect(await chain.authorize(asking({}, 'eve'))).toEqual({ decision: 'Deny', reason: 'remote' });
  expect(events).toEqual([
    'AuthorizationPolicy z denied',
    'AuthorizationPolicy a allowed',
    'Webhook remote success',
    'Webhook remote denied',
  ]);
});

test('a Deny that errs denies, an Allow that errs does not allow, and a false condition outweighs an error', async () => {
  const status = async (...policies: AuthorizationPolicy[]) => (await setUp(policies)).status();
  const cause = 'AuthorizationPolicy "p" erred in condition "c0": no such key: nonResourceAttributes';
  expect(await status(policy('p', 'Deny', ERRS))).toEqual({
    allowed: false,
    denied: true,
    reason: `p (${cause})`,
    evaluationError: cause,
  });
  expect(await status(policy('p', 'Allow', ERRS))).toEqual({ allowed: false, evaluationError: cause });
  expect(await status(policy('p', 'Deny', ERRS, 'false'))).toEqual({ allowed: false });
});

test('with no decision, the reasons and errors of all are passed on', async () => {
  const { status } = await setUp([], {
    a: { answer: { reason: 'not mine' } },
    b: { answer: new Error('down') },
    c: { answer: { reason: 'nor mine' } },
    d: { answer: new Error('gone') },
  });
  expect(await status()).toEqual({
    allowed: false,
    reason: 'a: not mine\nc: nor mine',
    evaluationError: '[authorizer "b" failed: down, authorizer "d" failed: gone]',
  });
});

test('a failure goes on under NoOpinion, and denies with its cause under Deny', async () => {
  const run = async (failurePolicy: 'Deny' | 'NoOpinion') =>
    (await setUp([], { a: { failurePolicy, answer: new Error('down') }, b: { answer: { allowed: true } } })).status();
  const cause = 'authorizer "a" failed: down';
  expect(await run('NoOpinion')).toEqual({ allowed: true });
  expect(await run('Deny')).toEqual({ allowed: false, denied: true, reason: cause, evaluationError: cause });
});

test('a cached answer makes no promise, timer or signal', async () => {
  const { chain, clock } = await setUp([policy('p', 'Deny', 'false')], {
    a: { answer: {} },
    b: { answer: { allowed: true } },
  });
  await chain.authorize(asking());
  const context = {
    get signal(): AbortSignal {
      throw new Error('read');
    },
  };
  expect([chain.authorize(asking(), context), clock.timers.size]).toEqual([{ decision: 'Allow', reason: '' }, 0]);
});

test('each kind of caching can be turned off', async () => {
  const { status, asked } = await setUp([], {
    kept: { answer: {}, cacheAuthorizedRequests: false },
    a: { answer: {}, cacheUnauthorizedRequests: false },
    b: { answer: { allowed: true }, cacheAuthorizedRequests: false },
  });
  await status();
  await status();
  expect(asked).toEqual(['kept', 'a', 'b', 'a', 'b']);
});

test('one deadline covers the retries and the webhooks that follow', async () => {
  const { chain, clock, asked, events } = await setUp([], {
    a: { answer: new CallError({ message: 'busy', retryable: true }) },
    b: { answer: { allowed: true }, failurePolicy: 'Deny' },
  });
  const verdict = chain.authorize(asking(), { deadline: 1000 });
  await clock.skipWaits(
    until(() => asked.length === 2),
    600,
  );
  clock.advance(500);
  expect(statusOf(await verdict)).toMatchObject({
    denied: true,
    reason: `authorizer "b" failed: the request's deadline passed`,
  });
  expect([asked, events.includes('Webhook a open:timeout')]).toEqual([['a', 'a'], true]);
  await until(() => clock.timers.size === 0);
});

test('a caller that hangs up ends the chain', async () => {
  const { chain, asked } = await setUp([], { a: { answer: 'hangs' }, b: { answer: { allowed: true } } });
  const controller = new AbortController();
  const verdict = chain.authorize(asking(), controller);
  controller.abort();
  expect([(await verdict).decision, asked]).toEqual(['NoOpinion', ['a']]);
});

test("without a cluster, CEL's authorizer asks the chain, and errs when that is empty", async () => {
  const check = async (...policies: AuthorizationPolicy[]) => accessCheck((await setUp(policies)).chain)(asking());
  expect(await check(policy('p', 'Allow', 'true'))).toEqual({ allowed: true, reason: 'p' });
  expect(await check()).toEqual({ allowed: false, evaluationError: expect.stringContaining('no authorizer') });
});

test('the reach of each authorizer leaves out conditions on oldObject', async () => {
  const policies = [policy('a', 'Allow'), policy('d', 'Deny', 'oldObject != null', "request.user == 'oldObject'")];
  const { source } = await setUp(policies, { w: { answer: {}, matchConditions: [{ expression: ERRS }] } });
  const type = 'AuthorizationPolicy';
  expect(reachOf(source)).toEqual([
    { type, name: 'd', canDeny: true, requestConditions: ["request.user == 'oldObject'"], readsOldObject: true },
    { type, name: 'a', canDeny: false, requestConditions: [], readsOldObject: false },
    { type: 'Webhook', name: 'w', canDeny: true, requestConditions: [ERRS], readsOldObject: false },
  ]);
});
