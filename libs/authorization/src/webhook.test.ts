import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ServerOptions } from 'node:https';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { parseKubeconfig } from '@usher/kube';
import { makeCertificates, scratch, startTlsServer, until } from '@usher/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { ReviewVersion } from './review.ts';
import { TestClock } from './test-support/clock.ts';
import { asking, recordInto } from './test-support/fixtures.ts';
import { WebhookAuthorizer, type WebhookAuthorizerOptions } from './webhook.ts';

const tls = await makeCertificates('usher');
const TIMEOUT = 10_000;
const ALLOW = { status: { allowed: true, reason: 'fine' } };

type Respond = (response: ServerResponse, call: number) => unknown;
type Options = Partial<WebhookAuthorizerOptions> & { version?: ReviewVersion; user?: object; serving?: ServerOptions };

const kubeconfig = (server: string, user: object = {}) =>
  JSON.stringify({
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server, 'certificate-authority-data': tls.caBundle } }],
    users: [{ name: 'u', user }],
  });

async function setUp(respond: Respond = () => ALLOW, { user, serving, ...options }: Options = {}) {
  const calls: { review: { spec: object }; request: IncomingMessage }[] = [];
  const server = await startTlsServer(
    tls,
    (body, request, response) => respond(response, calls.push({ review: JSON.parse(body), request })),
    serving,
  );
  const [clock, events] = [new TestClock(), [] as string[]];
  const folder = scratch({ config: kubeconfig(`${server.url}/check`, user), cert: tls.clientCert, key: tls.clientKey });
  const authorizer = await WebhookAuthorizer.fromKubeconfig(join(folder, 'config'), {
    ...({ name: 'remote', version: 'v1', decisionOnError: 'Deny', timeoutMs: TIMEOUT } as const),
    ...{ clock, metrics: recordInto(events), ...options },
  });
  onTestFinished(async () => void (await Promise.all([authorizer.close(), server.stop()])));
  const retrying = () => clock.skipWaits(authorizer.authorize(asking()), TIMEOUT);
  return { authorizer, calls, clock, events, server, retrying };
}

const failing =
  (code: number, headers = {}, body = ''): Respond =>
  (response) =>
    void response.writeHead(code, headers).end(body);

describe('the wire', () => {
  test.each([
    ['v1', 'groups'],
    ['v1beta1', 'group'],
  ] as const)('%s has the key %s, and no empty values', async (version, key) => {
    const { authorizer, calls } = await setUp(undefined, { version, timeoutMs: 1500, user: { token: 't' } });
    const subject = { uid: '1', extra: { scope: ['a'] } };
    const verdict = await authorizer.authorize({ ...asking({ group: '', name: '' }), ...subject, groups: ['dev'] });
    await authorizer.authorize({
      user: '',
      groups: [],
      extra: {},
      nonResourceAttributes: { path: '/metrics', verb: 'get' },
    });

    expect(verdict).toEqual({ decision: 'Allow', reason: 'fine' });
    expect(calls[0]?.review).toMatchObject({
      apiVersion: `authorization.k8s.io/${version}`,
      kind: 'SubjectAccessReview',
    });
    expect(calls[0]?.request).toMatchObject({ url: '/check?timeout=1.5s', headers: { authorization: 'Bearer t' } });
    expect(calls.map(({ review }) => review.spec)).toEqual([
      { ...asking(), ...subject, [key]: ['dev'] },
      { nonResourceAttributes: { path: '/metrics', verb: 'get' } },
    ]);
  });

  test('selectors travel as requirements, without comparisons or unparsable text', async () => {
    const { authorizer, calls } = await setUp();
    await authorizer.authorize(
      asking({ labelSelector: { rawSelector: 'a!=x,!b,c>1' }, fieldSelector: { rawSelector: 'd==y' } }),
    );
    await authorizer.authorize(asking({ labelSelector: { rawSelector: 'a in' }, fieldSelector: { requirements: [] } }));
    expect(calls.map(({ review }) => review.spec)).toEqual([
      asking({
        labelSelector: {
          requirements: [
            { key: 'a', operator: 'NotIn', values: ['x'] },
            { key: 'b', operator: 'DoesNotExist' },
          ],
        },
        fieldSelector: { requirements: [{ key: 'd', operator: 'In', values: ['y'] }] },
      }),
      asking(),
    ]);
  });

  test.each([
    [{ status: { denied: true, reason: 'no' } }, 'Deny', 'no', undefined],
    [{ status: { reason: 'not mine', evaluationError: 'ignored' } }, 'NoOpinion', 'not mine', undefined],
    [{}, 'NoOpinion', '', undefined],
    [{ status: { allowed: true, denied: true, reason: 'r' } }, 'Deny', 'r', 'returned both allow and deny response'],
    [{ ...ALLOW, apiVersion: 'authorization.k8s.io/v1beta1' }, 'NoOpinion', '', 'apiVersion must be'],
    [{ ...ALLOW, kind: 'TokenReview' }, 'NoOpinion', '', 'kind must be'],
    [{ status: { allowed: 'false' } }, 'NoOpinion', '', 'status.allowed must be a boolean'],
    ['', 'NoOpinion', '', 'not valid JSON'],
  ])('the answer %j is %s', async (answer, decision, reason, message) => {
    const { authorizer } = await setUp(() => answer, { decisionOnError: 'NoOpinion' });
    const { error, ...verdict } = await authorizer.authorize(asking());
    expect([verdict, error?.message]).toEqual([{ decision, reason }, message && expect.stringContaining(message)]);
  });

  test.each([
    ['files', { 'client-certificate': 'cert', 'client-key': 'key' }],
    ['inline data', { 'client-certificate-data': btoa(tls.clientCert), 'client-key-data': btoa(tls.clientKey) }],
  ])('mutual TLS from %s', async (_name, user) => {
    const serving = { ca: tls.ca, requestCert: true };
    const peer: Respond = ({ socket }) => ({
      status: { reason: (socket as TLSSocket).getPeerCertificate().subject.CN },
    });
    expect((await (await setUp(peer, { serving, user })).retrying()).result.reason).toBe('usher');
    expect((await (await setUp(peer, { serving })).retrying()).result).toMatchObject({
      decision: 'Deny',
      error: expect.any(Error),
    });
  });

  test('refuses plain HTTP, missing credentials and a condition that does not compile', async () => {
    const make = async (server: string, user = {}, expression = 'true') =>
      WebhookAuthorizer.fromKubeconfig(await parseKubeconfig(kubeconfig(server, user), join(scratch(), 'config')), {
        ...({ name: 'n', version: 'v1', decisionOnError: 'Deny' } as const),
        matchConditions: [{ expression }],
      });
    await expect(make('http://127.0.0.1:1')).rejects.toThrow('must be an https URL');
    await expect(make('https://127.0.0.1:1', { tokenFile: 'absent' })).rejects.toThrow('ENOENT');
    await expect(make('https://127.0.0.1:1', {}, 'request.user')).rejects.toThrow('must evaluate to bool');
  });

  test('the rules of a user are reported as incomplete', async () => {
    const error = new Error('webhook authorizer does not support user rule resolution');
    expect((await setUp()).authorizer.rulesFor()).toEqual({
      resourceRules: [],
      nonResourceRules: [],
      incomplete: true,
      error,
    });
  });
});

describe('the cache', () => {
  test.each([
    [{ allowed: true }, {}, 300_000],
    [{ denied: true }, {}, 30_000],
    [{}, {}, 30_000],
    [{ allowed: true }, { authorizedTtlMs: 7, unauthorizedTtlMs: 0 }, 7],
    [{ denied: true }, { authorizedTtlMs: 0, unauthorizedTtlMs: 9 }, 9],
  ])('%j with %j lives for %i ms', async (status, options, ttl) => {
    const { authorizer, calls, clock } = await setUp(() => ({ status }), options);
    const counts = [];
    for (const step of [0, ttl - 1, 1]) {
      clock.advance(step);
      await authorizer.authorize(asking());
      counts.push(calls.length);
    }
    expect(counts).toEqual([1, 1, 2]);
  });

  test.each([
    [{ allowed: true }, { authorizedTtlMs: 0 }],
    [{ denied: true }, { unauthorizedTtlMs: 0 }],
  ])('%j is not kept with %j', async (status, options) => {
    const { authorizer, calls } = await setUp(() => ({ status }), options);
    await authorizer.authorize(asking());
    await authorizer.authorize(asking());
    expect(calls).toHaveLength(2);
  });

  test('the key is the whole spec, however long', async () => {
    const { authorizer, calls } = await setUp();
    const long = 'g'.repeat(20_000);
    const specs = [
      ...[{}, { uid: '1' }, { groups: [long, 'a'] }, { groups: [long, 'b'] }, { extra: { a: [], b: [] } }].map(
        (more) => ({ ...asking(), ...more }),
      ),
      asking({ labelSelector: { rawSelector: 'a' } }),
      asking({ fieldSelector: { rawSelector: 'a=' } }),
    ];
    for (const spec of [...specs, ...specs, { extra: { b: [], a: [] }, ...asking() }]) await authorizer.authorize(spec);
    expect(calls).toHaveLength(specs.length);
  });

  test('nothing is kept from 10000 bytes of attributes', async () => {
    const { authorizer, calls } = await setUp();
    const sized = (bytes: number) => asking({ name: 'é'.repeat(4000).padEnd(bytes - 4000 - 'getv1pods'.length, 'x') });
    for (const bytes of [9999, 9999, 10_000, 10_000]) await authorizer.authorize(sized(bytes));
    expect(calls).toHaveLength(3);
  });

  test('it holds 8192 answers, and drops the least recently used', async () => {
    const { authorizer, calls } = await setUp();
    const ask = (n: number) => authorizer.authorize(asking({ name: `${n}` }));
    for (let n = 0; n < 8192; n++) await ask(n);
    await ask(0);
    expect(calls).toHaveLength(8192);
    for (const n of [8192, 0, 2, 1]) await ask(n);
    expect(calls.slice(8192).map(({ review }) => review.spec)).toEqual([
      asking({ name: '8192' }),
      asking({ name: '1' }),
    ]);
  }, 180_000);

  test('a failure is not kept', async () => {
    const { authorizer } = await setUp((response, call) => (call === 1 ? failing(400)(response, call) : ALLOW));
    expect((await authorizer.authorize(asking())).decision).toBe('Deny');
    expect((await authorizer.authorize(asking())).decision).toBe('Allow');
  });
});

describe('calls in flight', () => {
  test('identical questions share one, which outlives a caller that cancels', async () => {
    const held: ServerResponse[] = [];
    const { authorizer, calls } = await setUp((response) => void held.push(response), { authorizedTtlMs: 0 });
    const controller = new AbortController();
    const [first, second] = [authorizer.authorize(asking(), controller), authorizer.authorize(asking())];
    await until(() => held.length);
    controller.abort();
    expect(await first).toMatchObject({ decision: 'Deny', error: { message: expect.stringContaining('aborted') } });
    held[0]?.end(JSON.stringify(ALLOW));
    expect([(await second).decision, calls.length]).toEqual(['Allow', 1]);
  });

  test('the last caller that cancels ends the call, which is not a fail-open', async () => {
    const held: ServerResponse[] = [];
    const respond: Respond = (response, call) => (call === 1 ? void held.push(response) : ALLOW);
    const { authorizer, events, clock } = await setUp(respond, { decisionOnError: 'NoOpinion' });
    const controller = new AbortController();
    const verdict = authorizer.authorize(asking(), controller);
    await until(() => held.length);
    controller.abort();
    expect((await verdict).decision).toBe('NoOpinion');
    await until(() => held[0]?.closed);
    expect((await authorizer.authorize(asking())).decision).toBe('Allow');
    expect([events, clock.timers.size]).toEqual([['canceled', 'success'], 0]);
  });
});

describe('retries', () => {
  test.each([
    [0, [500, 750, 1125, 1687.5]],
    [1, [600, 900, 1350, 2025]],
  ])('five attempts, with jitter %i waiting %j', async (chance, expected) => {
    const { retrying, calls, clock, events } = await setUp(failing(500), { decisionOnError: 'NoOpinion' });
    clock.chance = chance;
    const { result, waits } = await retrying();
    expect([waits, calls.length]).toEqual([expected, 5]);
    expect(result).toMatchObject({
      decision: 'NoOpinion',
      error: { message: expect.stringContaining('answered 500') },
    });
    expect(events).toEqual([...Array(5).fill('error'), 'open:error']);
  });

  const status = (reason: string) => JSON.stringify({ kind: 'Status', status: 'Failure', reason });
  test.each<[string, Respond, number, string]>([
    ['429', failing(429), 500, 'error'],
    ['502', failing(502), 500, 'error'],
    ['504', failing(504), 500, 'timeout'],
    ['503 with Retry-After', failing(503, { 'retry-after': '2' }), 2000, 'error'],
    ['a Status that suggests a delay', failing(503, {}, status('ServerTimeout')), 500, 'error'],
    [
      'a reset',
      ({ socket }) => void (socket as unknown as { _parent: TLSSocket })._parent.resetAndDestroy(),
      500,
      'error',
    ],
    ['a lost connection', (response) => void response.destroy(), 500, 'error'],
  ])('%s is retried', async (_name, fail, wait, result) => {
    const { retrying, events } = await setUp((response, call) => (call === 1 ? fail(response, call) : ALLOW));
    expect(await retrying()).toMatchObject({ result: { decision: 'Allow' }, waits: [wait] });
    expect(events).toEqual([result, 'success']);
  });

  test.each<[string, Respond]>([
    ['400', failing(400, {}, JSON.stringify(ALLOW))],
    ['403', failing(403)],
    ['a bare 503', failing(503)],
    ['a redirect', failing(307, { location: '/check' })],
    ['a 500 whose Status names a lasting reason', failing(500, {}, status('Forbidden'))],
    ['an answer that is not JSON', failing(200, {}, 'yes')],
  ])('%s is not retried', async (_name, fail) => {
    const { retrying, calls } = await setUp(fail);
    expect(await retrying()).toMatchObject({ result: { decision: 'Deny', error: expect.any(Error) }, waits: [] });
    expect(calls).toHaveLength(1);
  });

  test('a refused connection is not retried', async () => {
    const { retrying, server, events } = await setUp();
    await server.stop();
    expect((await retrying()).result.error?.message).toContain('ECONNREFUSED');
    expect(events).toEqual(['error']);
  });

  test('the timeout is for each attempt, covers the body, and is not retried', async () => {
    const { authorizer, calls, clock, events } = await setUp(
      (response, call) => {
        if (call > 1) return void response.write('{');
        clock.advance(TIMEOUT - 1);
        return failing(500)(response, call);
      },
      { decisionOnError: 'NoOpinion' },
    );
    const verdict = authorizer.authorize(asking());
    await clock.skipWaits(
      until(() => calls.length === 2),
      TIMEOUT,
    );
    expect([...clock.timers].map(({ at }) => at - clock.time)).toEqual([TIMEOUT]);
    clock.advance(TIMEOUT);
    expect((await verdict).error?.message).toBe('authorizer "remote" failed: no answer within 10000 ms');
    expect(events).toEqual(['error', 'timeout', 'open:timeout']);
  });

  test('a backoff can be given', async () => {
    const { retrying } = await setUp(failing(500), {
      retryBackoff: { initialDelayMs: 10, factor: 3, jitter: 0, attempts: 3 },
    });
    expect((await retrying()).waits).toEqual([10, 30]);
  });
});

describe('match conditions', () => {
  const ERRS = "request.nonResourceAttributes.path == '/'";
  const when = (...expressions: string[]) => ({ matchConditions: expressions.map((expression) => ({ expression })) });

  test('see the v1 spec with every string set, whatever the wire version', async () => {
    const conditions = when(
      "request.groups == [] && request.uid == '' && request.extra == {} && !has(request.nonResourceAttributes)",
      "request.resourceAttributes.group == '' && request.resourceAttributes.subresource == ''",
      '!has(request.resourceAttributes.fieldSelector)',
      "request.resourceAttributes.labelSelector.requirements.all(r, r.operator == 'Exists' && r.values == [])",
    );
    const { authorizer, events } = await setUp(undefined, { version: 'v1beta1', ...conditions });
    const spec = asking({ labelSelector: { rawSelector: 'a' } });
    expect((await authorizer.authorize(spec)).decision).toBe('Allow');
    await authorizer.authorize(spec);
    expect(events).toEqual(['conditions:false:false', 'success', 'conditions:false:false']);
  });

  test('a false one means no opinion and no call, even beside an error', async () => {
    const { authorizer, events } = await setUp(undefined, when(ERRS, "request.user == 'bob'"));
    expect(await authorizer.authorize(asking())).toEqual({ decision: 'NoOpinion', reason: '' });
    expect(events).toEqual(['conditions:true:true']);
  });

  test.each(['Deny', 'NoOpinion'] as const)('an error gives %s with no call', async (decisionOnError) => {
    const { authorizer, events } = await setUp(undefined, { decisionOnError, ...when('true', ERRS) });
    const message = expect.stringContaining(`expression '${ERRS}' resulted in error: no such key`);
    expect(await authorizer.authorize(asking())).toMatchObject({ decision: decisionOnError, error: { message } });
    expect(events).toEqual(['conditions:false:true']);
  });
});
