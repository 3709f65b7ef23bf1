import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixture, podPolicy, podRequest, scratch, startUsher, until } from '@usher/testing';

const review = (request) => JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });

/** A request whose headers are sent and whose body is not. */
async function halfSent(url) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  await once(socket, 'connect');
  socket.write('POST /validate HTTP/1.1\r\nhost: usher\r\ncontent-length: 100\r\n\r\n{');
  return socket;
}

describe('with the twelve Pod rules', () => {
  let usher;
  beforeAll(async () => {
    usher = await startUsher(['serve', '--manifests', scratch({ 'pods.yaml': fixture('pod-security.yaml') })]);
  });

  test.each(['/validate', '/admit'])('%s allows the good Pod and denies the bad one', async (route) => {
    const good = await usher.call(`${route}?timeout=10s`, { body: fixture('pod-allowed.json') });
    expect(good.body.response).toMatchObject({
      allowed: true,
      uid: JSON.parse(fixture('pod-allowed.json')).request.uid,
    });
    expect(good.headers['usher-config-version']).toBe((await usher.call('/fleet')).body.version);

    const bad = await usher.call(route, { body: fixture('pod-denied.json') });
    expect(bad.body.response).toMatchObject({ allowed: false, status: { code: 422, reason: 'Invalid' } });
    expect(bad.body.response.status.message).toMatch(
      /^ValidatingAdmissionPolicy '.+' with binding '.+' denied request: /,
    );
  });

  test('a denial is counted and logged with its uid and version, but not its message', async () => {
    const labels = { policy: 'required-labels.static.k8s.io', enforcement_action: 'deny' };
    const count = async () => (await usher.metric('apiserver_validating_admission_policy_check_total', labels)) ?? 0;
    const before = await count();
    const sent = podRequest();
    const { headers, body } = await usher.review('/validate', sent);

    expect(await count()).toBe(before + 1);
    expect(await usher.metric('usher_requests_total', { route: '/validate', result: 'denied' })).toBeGreaterThan(0);
    const line = await until(() => usher.logs().find(({ uid }) => uid === sent.uid));
    expect(line).toMatchObject({ msg: 'denied', version: headers['usher-config-version'], user: 'jane' });
    expect(JSON.stringify(line)).not.toContain(body.response.status.message.split('denied request: ')[1]);
  });

  test('answers v1beta1 in v1beta1', async () => {
    const body = { apiVersion: 'admission.k8s.io/v1beta1', kind: 'AdmissionReview', request: podRequest() };
    expect((await usher.call('/admit', { body })).body.apiVersion).toBe('admission.k8s.io/v1beta1');
  });

  test("takes a file as an editor saved it, under curl's default content type", async () => {
    const body = `\uFEFF${JSON.stringify(JSON.parse(fixture('pod-allowed.json')), null, 2).replaceAll('\n', '\r\n')}`;
    const answer = await usher.call('/admit', {
      body,
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
    });
    expect(answer.body.response.allowed).toBe(true);
  });

  test.each([
    ['nothing', '', /JSON/],
    ['cut JSON', fixture('pod-allowed.json').slice(0, 3000), /JSON/],
    ['a Pod', '{"apiVersion":"v1","kind":"Pod"}', /kind must be "AdmissionReview"/],
    ['no request', review(undefined), /request must be/],
    ['no resource', review(podRequest({}, { resource: undefined })), /request\.resource must be/],
    [
      '200,000 levels',
      review(podRequest({ deep: 0 })).replace('"deep":0', `"deep":${'['.repeat(2e5)}${']'.repeat(2e5)}`),
      /nested/,
    ],
  ])('%s gets 400 with the cause', async (_, body, cause) => {
    for (const route of ['/mutate', '/validate', '/admit']) {
      const answer = await usher.call(route, { body });
      expect(answer.status).toBe(400);
      expect(answer.body.message).toMatch(cause);
    }
  });

  test.each([
    ['a length', { 'content-length': 8_000_000 }],
    ['a length, and a closing connection', { 'content-length': 8_000_000, connection: 'close' }],
    ['chunks', { 'transfer-encoding': 'chunked' }],
  ])('8 MB sent with %s gets a 413 that a client can read after it has written everything', async (_, headers) => {
    const sending = request(`${usher.url}/validate`, { method: 'POST', headers });
    const [[response]] = await Promise.all([
      once(sending, 'response'),
      once(sending.end(Buffer.alloc(8_000_000, ' ')), 'finish'),
    ]);
    expect(response.statusCode).toBe(413);
    expect(JSON.parse(await text(response)).reason).toBe('RequestEntityTooLarge');
  });

  test('a review of 7 MB is judged', async () => {
    const { status, body } = await usher.review('/validate', podRequest({ padding: 'x'.repeat(7_000_000) }));
    expect([status, body.response.allowed]).toEqual([200, false]);
  });

  test("promises an idle connection more than a Go client's 90 s", async () => {
    const { headers } = await usher.review('/validate', podRequest());
    expect(Number(/timeout=(\d+)/.exec(headers['keep-alive'])[1])).toBeGreaterThan(90);
  });
});

test('9007199254740993 is compared exactly', async () => {
  const manifests = scratch({ 'a.yaml': podPolicy('exact', 'object.spec.n == 9007199254740993') });
  await using usher = await startUsher(['serve', '--manifests', manifests]);
  const allows = async (digits) => {
    const body = review(podRequest({ spec: { n: 0 } })).replace('"n":0', `"n":${digits}`);
    return (await usher.call('/validate', { body })).body.response.allowed;
  };
  expect(await Promise.all(['9007199254740992', '9007199254740993', '9007199254740994'].map(allows))).toEqual([
    false,
    true,
    false,
  ]);
});

test('__proto__ and constructor are ordinary labels', async () => {
  const selector = { matchExpressions: [{ key: 'constructor', operator: 'Exists' }] };
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };
  const policy = podPolicy('keys', "!('__proto__' in object.metadata.labels)", 'found', {
    matchConstraints: { resourceRules: [rule], objectSelector: selector },
  });
  await using usher = await startUsher(['serve', '--manifests', scratch({ 'a.yaml': policy })]);
  const allows = async (labels) =>
    (await usher.review('/validate', podRequest({ metadata: { labels: JSON.parse(labels) } }))).body.response.allowed;
  expect(await allows('{"constructor":"a"}')).toBe(true);
  expect(await allows('{"__proto__":"a"}')).toBe(true);
  expect(await allows('{"constructor":"a","__proto__":"b"}')).toBe(false);
});

test('files as editors save them give the verdicts of a clean one', async () => {
  const clean = fixture('pod-security.yaml');
  const verdicts = async (files) => {
    await using usher = await startUsher(['serve', '--manifests', scratch(files)]);
    const answers = ['pod-allowed.json', 'pod-denied.json'].map((name) =>
      usher.call('/admit', { body: fixture(name) }),
    );
    return (await Promise.all(answers)).map(({ body }) => body.response);
  };
  const expected = await verdicts({ 'pods.yaml': clean });
  expect(expected.map(({ allowed }) => allowed)).toEqual([true, false]);
  expect(await verdicts({ 'PODS.YML': `\uFEFF# Header\n\n${clean}---\n`.replaceAll('\n', '\r\n') })).toEqual(expected);
});

test('overload gets 429 with Retry-After, and ends when the callers hang up', async () => {
  await using usher = await startUsher([
    'serve',
    '--manifests',
    scratch(),
    '--max-requests-in-flight',
    '2',
    '--body-timeout',
    '1m',
  ]);
  const sockets = [await halfSent(usher.url), await halfSent(usher.url)];
  const answered = (wanted) => async () => {
    const answer = await usher.review('/validate', podRequest());
    return answer.status === wanted && answer;
  };
  expect((await until(answered(429))).headers['retry-after']).toBe('1');
  expect((await usher.call('/livez')).status).toBe(200);
  sockets.forEach((socket) => socket.destroy());
  await until(answered(200));
});

test('a body that does not arrive gets 408', async () => {
  await using usher = await startUsher(['serve', '--manifests', scratch(), '--body-timeout', '200ms']);
  expect(await text(await halfSent(usher.url))).toMatch(/^HTTP\/1.1 408/);
});
