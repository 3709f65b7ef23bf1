import { once } from 'node:events';
import { createServer } from 'node:http';
import { documents, makeCertificates, scratch, startNats, startTlsServer, startUsher, until } from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { patched, requestFor } from './test-support/webhook-reviews.ts';
import { configMap, patching, POLICIES, reply, selecting } from './test-support/webhook-scenarios.ts';
import { webhook, webhookConfiguration } from './test-support/webhook-scenarios.ts';

let nats, server, collector, watcher, evaluator, dispatchers, handler;

const reviewOf = (object) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: requestFor(object),
});
const admit = async (object, options) =>
  (await evaluator.call('/admit', { body: reviewOf(object), ...options })).body.response;

beforeAll(async () => {
  const tls = await makeCertificates();
  nats = await startNats();
  server = await startTlsServer(tls, (body, request, response) => handler(JSON.parse(body), request, response));
  collector = createServer((request, response) => request.resume().on('end', () => response.end('{}')));
  await once(collector.listen(0, '127.0.0.1'), 'listening');

  const hooks = POLICIES.map((failurePolicy) => {
    const label = failurePolicy.toLowerCase();
    return webhook(`${label}.example.com`, server.url, tls.caBundle, {
      ...selecting(label),
      failurePolicy,
      timeoutSeconds: 30,
    });
  });
  const folder = scratch({ 'hooks.yaml': documents(webhookConfiguration('mutating', 'hooks', hooks)) });
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}` };
  const start = (role, id, ...args) =>
    startUsher([role, '--id', id, '--nats-url', nats.url, '--shutdown-grace=1ms', ...args], { env });
  watcher = await start('watcher', 'watcher', '--manifests', folder);
  [evaluator, ...dispatchers] = await Promise.all([
    start('evaluator', 'evaluator'),
    start('dispatcher', 'one'),
    start('dispatcher', 'two'),
  ]);
});
afterAll(async () => {
  await Promise.all([watcher, evaluator, ...(dispatchers ?? []), server, nats].map((each) => each?.stop()));
  collector?.close();
});

test('two dispatchers share the calls, and each call is made once', async () => {
  const [uids, connections] = [[], new Set()];
  handler = (review, { socket }) => (uids.push(review.request.uid), connections.add(socket), reply(review));
  for (let i = 0; i < 40; i++) expect((await admit(configMap('fail'))).allowed).toBe(true);
  expect(uids).toHaveLength(40);
  expect(connections.size).toBeGreaterThan(1);
});

test('a review and an answer larger than one NATS message cross the bus', async () => {
  const object = { ...configMap('fail'), data: { big: 'é'.repeat(1_000_000) } };
  handler = (review) =>
    reply(review, patching([{ op: 'add', path: '/data/echo', value: review.request.object.data.big }]));
  expect(patched(object, await admit(object)).data.echo === object.data.big).toBe(true);
});

test("the webhook is called within the caller's trace", async () => {
  const trace = '0af7651916cd43dd8448eb211c80319c';
  handler = (review, { headers }) => reply(review, { warnings: [headers.traceparent] });
  const { warnings } = await admit(configMap('fail'), { headers: { traceparent: `00-${trace}-b7ad6b7169203331-01` } });
  expect(warnings).toEqual([expect.stringMatching(`^00-${trace}-(?!b7ad6b7169203331)`)]);
});

test("a caller who hangs up ends the dispatcher's call", async () => {
  const caller = new AbortController();
  let closed = false;
  handler = (_review, _request, response) => (response.on('close', () => (closed = true)), caller.abort());
  await expect(admit(configMap('fail'), { signal: caller.signal })).rejects.toThrow();
  await until(() => closed, 15_000);
});

test('dispatchers that are told to stop finish their calls; with none left, failurePolicy decides', async () => {
  const unready = async (each) => (await each.call('/readyz').catch(() => undefined))?.status !== 200;
  handler = async (review) => {
    for (const { child } of dispatchers) child.kill('SIGTERM');
    for (const each of dispatchers) await until(() => unready(each));
    return reply(review, { warnings: ['finished'] });
  };
  expect(await admit(configMap('fail'))).toMatchObject({ allowed: true, warnings: ['finished'] });
  await until(() => dispatchers.every(({ child }) => child.exitCode === 0));

  expect((await admit(configMap('fail'))).status).toMatchObject({
    code: 500,
    message: expect.stringContaining('no dispatcher'),
  });
  expect(await admit(configMap('ignore'))).toMatchObject({
    allowed: true,
    auditAnnotations: { 'failed-open.mutation.webhook.admission.k8s.io/round_0_index_1': 'ignore.example.com' },
  });
});
