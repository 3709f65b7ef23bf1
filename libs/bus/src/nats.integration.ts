import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { freePort, makeCertificates, scratch, startNats, until } from '@usher/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { defineCall } from './bus.ts';
import { connectNats } from './connect.ts';
import type { NatsOptions } from './nats/options.ts';
import { BusUnavailable } from './errors.ts';
import { busContract } from './test-support/contract.ts';

const ECHO = defineCall<unknown, unknown>('usher.test.echo');
const PATIENT = { timeoutMs: 30_000 };

async function open(url: string, options: Partial<NatsOptions> = {}) {
  const bus = await connectNats({ url, role: 'operator', failFast: true, ...options });
  onTestFinished(() => bus.close());
  return bus;
}

describe('the contract', () =>
  busContract(async () => {
    const { url } = await startNats();
    const end = () => connectNats({ url, role: 'operator', failFast: true });
    return Promise.all([end(), end(), end()]);
  }));

test('starts before the server, fails at once while it is down, and returns with its subscriptions', async () => {
  const port = await freePort();
  const bus = await open(`127.0.0.1:${port}`, { failFast: false });
  const changes: boolean[] = [];
  bus.onConnectionChange((connected) => changes.push(connected));
  bus.serve(ECHO, (request) => (request === 'hang' ? new Promise(() => {}) : request));
  await expect(bus.request(ECHO, 1, PATIENT)).rejects.toBeInstanceOf(BusUnavailable);
  await expect(bus.values.get('key')).rejects.toBeInstanceOf(BusUnavailable);

  const first = await startNats({ port });
  await until(() => bus.connected);
  await bus.values.put('key', 'lost', 0);
  const cut = bus.request(ECHO, 'hang', { timeoutMs: 600_000 }).catch((error) => error);
  await first.stop();
  expect(await cut).toBeInstanceOf(BusUnavailable);

  await startNats({ port });
  await until(() => bus.connected);
  expect(await bus.request(ECHO, 2, PATIENT)).toBe(2);
  expect(await bus.values.get('key')).toBeUndefined();
  await bus.values.put('key', 'again', 0);
  expect(changes).toEqual([true, false, true]);
});

test('a message over the limit is refused by name, as a request and as a reply', async () => {
  const bus = await open((await startNats()).url);
  const huge = 'x'.repeat(33 * 1024 * 1024);
  bus.serve(ECHO, () => huge);
  await expect(bus.request(ECHO, huge, PATIENT)).rejects.toThrow("over the bus's limit");
  await expect(bus.request(ECHO, 1, PATIENT)).rejects.toThrow("over the bus's limit");
});

test('a deleted object leaves nothing in the stream', async () => {
  const { url } = await startNats();
  const bus = await open(url);
  await bus.objects.put('a', Buffer.alloc(2_000_000));
  await bus.objects.delete('a');
  await using connection = await connect({ servers: url });
  expect((await (await jetstreamManager(connection)).streams.info('OBJ_usher')).state.messages).toBe(0);
});

test('passwords and tokens come from the URL or from files, and no message repeats them', async () => {
  const { port, url } = await startNats({ args: ['--user', 'usher', '--pass', 'p@ss word'] });
  await open(`nats://usher:p%40ss%20word@127.0.0.1:${port}`);
  const refused = await open(`nats://usher:hunter2@127.0.0.1:${port}`).catch((error) => error.message);
  expect(refused).toBe(`cannot connect to NATS at 127.0.0.1:${port}: Authorization Violation`);
  expect(await open('http://usher:hunter2@127.0.0.1').catch((error) => error.message)).not.toContain('hunter2');

  const passwordFile = join(scratch({ password: 'outdated' }), 'password');
  const warnings: object[] = [];
  const log = { info() {}, warn: (fields: object) => void warnings.push(fields) };
  const service = await open(url, { user: 'usher', passwordFile, failFast: false, log });
  await until(() => JSON.stringify(warnings).includes('Authorization Violation'));
  writeFileSync(passwordFile, '\uFEFFp@ss word\r\n');
  await until(() => service.connected);

  const other = await startNats({ args: ['--auth', 'secret'] });
  await open(other.url, { tokenFile: join(scratch({ token: 'secret\n' }), 'token') });
  await open(`nats://secret@127.0.0.1:${other.port}`);
  await expect(open(other.url, { tokenFile: join(scratch(), 'missing'), failFast: false })).rejects.toThrow('missing');
});

test('TLS verifies both sides, and tls:// never falls back to plain text', async () => {
  const [{ files }, stranger] = await Promise.all([makeCertificates(), makeCertificates()]);
  const args = ['--tlsverify', '--tlscert', files.cert, '--tlskey', files.key, '--tlscacert', files.ca];
  const { url } = await startNats({ args });
  const pair = { certFile: files.clientCert, keyFile: files.clientKey };
  const bus = await open(url, { caFile: files.ca, ...pair });
  bus.serve(ECHO, (request) => request);
  expect(await bus.request(ECHO, 1, PATIENT)).toBe(1);
  await expect(open(url, { caFile: files.ca })).rejects.toThrow('cannot connect');
  await expect(open(url, { caFile: stranger.files.ca, ...pair })).rejects.toThrow('certificate');
  await expect(open(`tls://127.0.0.1:${(await startNats()).port}`)).rejects.toThrow(/tls/i);
});
