import type { ServerResponse } from 'node:http';
import { makeCertificates, startTlsServer, until } from '@usher/testing';
import { expect, onTestFinished, test } from 'vitest';
import { createApiClient } from './api-client.ts';
import { startInformer } from './informer.ts';
import { liveView, NAMESPACES } from './live-view.ts';

const tls = await makeCertificates();
const named = (name: string, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });
const page = (names: string[], next?: string) => ({
  apiVersion: 'v1',
  kind: 'NamespaceList',
  metadata: { resourceVersion: '1', continue: next },
  items: names.map((name) => named(name)),
});

/** A server whose every request the test answers itself, for faults that a real one cannot be made to show on cue. */
async function scripted() {
  const waiting: { url: string; response: ServerResponse }[] = [];
  const server = await startTlsServer(tls, (_body, { url = '' }, response) => void waiting.push({ url, response }));
  const client = createApiClient({ server: `${server.url}/base/`, trust: { ca: { data: tls.ca } }, credentials: {} });
  onTestFinished(async () => void (await Promise.all([client.close(), server.stop()])));
  async function next(pattern: RegExp) {
    await until(() => waiting.some(({ url }) => pattern.test(url)));
    return waiting.splice(
      waiting.findIndex(({ url }) => pattern.test(url)),
      1,
    )[0]!.response;
  }
  const answer = async (pattern: RegExp, body: unknown, code = 200) =>
    void (await next(pattern)).writeHead(code).end(`${JSON.stringify(body)}\n`);
  return { client, next, answer, waiting };
}

const FIRST_PAGE = /^\/base\/api\/v1\/namespaces\?limit=100$/;

test('resumes from a bookmark, and lists again after an expired watch, a cut one or an expired page', async () => {
  const { client, next, answer } = await scripted();
  const errors: Error[] = [];
  const informer = startInformer(client, NAMESPACES, { onError: (error) => errors.push(error) });
  onTestFinished(informer.stop);
  const names = () => informer.list().map(({ metadata }) => metadata.name);

  await answer(FIRST_PAGE, page(['a'], 'more'));
  const second = await next(/continue=more/);
  expect(informer.synced).toBe(false);
  second.end(JSON.stringify(page(['b'])));
  await answer(/watch=true.*resourceVersion=1&/, { type: 'BOOKMARK', object: named('', '9') });
  await answer(/resourceVersion=9&/, { type: 'ERROR', object: { code: 410 } });
  await answer(FIRST_PAGE, page(['half'], 'more'));
  await answer(/continue=more/, { kind: 'Status', code: 410 }, 410);
  const relist = await next(FIRST_PAGE);
  expect([names(), errors]).toEqual([['a', 'b'], []]);

  relist.end(JSON.stringify(page(['b', 'c'])));
  const watch = await next(/watch=true/);
  watch.write(`${JSON.stringify({ type: 'DELETED', object: named('b', '2') })}\n{"type":"ADD`);
  await until(() => names().join() === 'c');
  watch.destroy();
  await until(() => informer.failure);
  expect(informer.get('c')).toMatchObject({ kind: 'Namespace' });
  await answer(FIRST_PAGE, page(['d']));
  await until(() => names().join() === 'd' && !informer.failure);
});

test('a live view reads what the watch has not shown, and never takes a failure for absence', async () => {
  const { client, answer, waiting } = await scripted();
  const view = liveView(client);
  onTestFinished(view.stop);
  const read = (code: number, body: unknown) =>
    Promise.all([view.namespace('new'), answer(/namespaces\/new$/, body, code)]);

  expect((await read(200, named('new')))[0]).toEqual(named('new'));
  expect((await read(404, {}))[0]).toBeUndefined();
  await expect(read(403, { kind: 'Status', message: 'forbidden' })).rejects.toThrow('forbidden');
  await expect(view.namespace('..')).rejects.toThrow('cannot be a name');
  expect(view.definition('apps', 'deployments')).toBeUndefined();
  await answer(FIRST_PAGE, page([]));
  expect(waiting.filter(({ url }) => !url.includes('/namespaces'))).toEqual([]);
});

test('a 429 or 5xx is tried again after its Retry-After, ten times at most', async () => {
  const { client, next, answer } = await scripted();
  const refuse = async (code: number, seconds?: string) =>
    void (await next(/namespaces/)).writeHead(code, seconds ? { 'retry-after': seconds } : {}).end();

  const created = client.create(NAMESPACES, named('a'));
  created.catch(() => {});
  await refuse(503, '0');
  await refuse(429, '1');
  const refused = performance.now();
  await answer(/namespaces/, named('a'));
  expect(performance.now() - refused).toBeGreaterThan(900);
  expect(await created).toEqual(named('a'));

  const givesUp = async (times: number, code: number, seconds?: string) => {
    const failure = client.get(NAMESPACES, 'a').catch((error) => error.code);
    for (let i = 0; i < times; i++) await refuse(code, seconds);
    expect(await failure).toBe(code);
  };
  await givesUp(11, 429, '0');
  await givesUp(1, 500);
  await givesUp(1, 403, '0');
});

test('a watch that outlives its time is a failure', async () => {
  const { client, next, answer } = await scripted();
  const informer = startInformer(client, NAMESPACES, { watchSeconds: 0.2 });
  onTestFinished(informer.stop);
  await answer(FIRST_PAGE, page([]));
  await until(() => informer.failure?.message === 'the watch of namespaces has gone silent', 10_000);

  client.watch(NAMESPACES, { resourceVersion: '7' }, () => {}).catch(() => {});
  const { req } = await next(/resourceVersion=7/);
  expect(req.url).toMatch(/timeoutSeconds=30$/);
});

test('watches that keep expiring are a failure, which no list ends, but a watch that works', async () => {
  const { client, next, answer } = await scripted();
  const informer = startInformer(client, NAMESPACES);
  onTestFinished(informer.stop);
  for (let i = 0; i < 3; i++) {
    await answer(FIRST_PAGE, page([]));
    await answer(/watch=true/, { type: 'ERROR', object: { code: 410, message: 'too old' } });
  }
  await answer(FIRST_PAGE, page([]));
  const watch = await next(/watch=true/);
  expect(informer.failure?.message).toBe('too old');
  watch.write(`${JSON.stringify({ type: 'BOOKMARK', object: named('', '9') })}\n`);
  await until(() => !informer.failure);
});
