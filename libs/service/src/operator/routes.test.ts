import { join } from 'node:path';
import { createMemoryBus } from '@usher/bus';
import { replaceFile, scratch } from '@usher/testing';
import Fastify from 'fastify';
import pino from 'pino';
import { expect, test } from 'vitest';
import { createOperatorRoutes, OPERATOR_READ } from './routes.ts';

function open(host, operatorTokenFile?) {
  const log = pino({ level: 'silent' });
  const [bus, server] = [createMemoryBus(log), Fastify()];
  const routes = createOperatorRoutes({ bus, log }, { listen: { host, port: 0 }, operatorTokenFile });
  routes.status('/status', () => ({}));
  routes.read('/read', ({ query }) => query);
  routes.write('/write', ({ body }) => body);
  routes.mount(server);
  const statuses = async (headers) => {
    const requests = [{ url: '/status' }, { url: '/read' }, { url: '/write', method: 'POST', payload: {} }];
    return Promise.all(requests.map(async (each) => (await server.inject({ ...each, headers })).statusCode));
  };
  return { bus, server, statuses };
}

test.each([
  ['127.0.0.1', 'localhost:8443', [200, 200, 403]],
  ['::1', '[::1]:8443', [200, 200, 403]],
  ['localhost', '127.0.0.1', [200, 200, 403]],
  ['127.0.0.1', 'example.test:8443', [200, 403, 403]],
  ['127.0.0.1', '127.0.0.1.example.test', [200, 403, 403]],
  ['0.0.0.0', 'localhost', [200, 404, 404]],
  ['::', 'localhost', [200, 404, 404]],
])('without a token, listening on %s and asked for %s', async (listen, host, expected) => {
  expect(await open(listen).statuses({ host })).toEqual(expected);
});

test('with a token, every route needs it, and an emptied file opens none', async () => {
  const file = join(scratch({ token: 'secret\n' }), 'token');
  const { statuses } = open('0.0.0.0', file);
  for (const authorization of ['', 'Bearer ', 'Bearer secre', 'Bearer secrets', 'Basic secret']) {
    expect(await statuses({ authorization })).toEqual([401, 401, 401]);
  }
  expect(await statuses({ authorization: 'bearer secret', host: 'example.test' })).toEqual([200, 200, 200]);
  replaceFile(file, '\n');
  expect(await statuses({ authorization: 'Bearer ' })).toEqual([503, 503, 503]);
  expect(() => open('0.0.0.0', file)).toThrow(/--operator-token-file: .* must hold one token/);
});

test('the bus reads and never writes, and a parameter is given once', async () => {
  const { bus, server } = open('127.0.0.1');
  const ask = (path) => bus.request(OPERATOR_READ, { path, query: { a: '1', b: '' } }, { timeoutMs: 1000 });
  expect(await ask('/read')).toEqual({ status: 200, body: { a: '1' } });
  expect((await ask('/write')).status).toBe(404);
  expect((await server.inject('/read?a=1&a=2')).json()).toEqual({ message: 'give a once' });
});
