import { once } from 'node:events';
import { createConnection, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { makeCertificates, startNats, until } from '@usher/testing';
import { test, type TestContext } from 'vitest';
import { connectNats } from './connect.ts';
import type { NatsOptions } from './nats/options.ts';

const tryToConnect = (url: string, options: Partial<NatsOptions> = {}) =>
  connectNats({ url, role: 'operator', failFast: true, ...options }).then(
    (bus) => bus.close().then(() => 'connected'),
    (error) => error.message,
  );

async function listen(server: Server, { onTestFinished }: TestContext, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

function join(client: Socket, port: number) {
  const server = createConnection(port, '127.0.0.1');
  client.on('error', () => server.destroy()).pipe(server);
  server.on('error', () => client.destroy()).pipe(client);
}

test.concurrent('a certificate must name the IP address that was dialled', async (context) => {
  // It names localhost and 127.0.0.1.
  const { files } = await makeCertificates();
  const { port } = await startNats({ args: ['--tls', '--tlscert', files.cert, '--tlskey', files.key] });
  const elsewhere = await listen(
    createServer((client) => join(client, port)),
    context,
    '127.0.0.2',
  );
  const trust = { caFile: files.ca };
  context.expect(await tryToConnect(`tls://127.0.0.1:${port}`, trust)).toBe('connected');
  context.expect(await tryToConnect(`tls://localhost:${port}`, trust)).toBe('connected');
  context
    .expect(await tryToConnect(`tls://127.0.0.2:${elsewhere}`, trust))
    .toContain("127.0.0.2 is not in the cert's list");
});

test.concurrent('a server that wants TLS before its greeting is reached, and verified', async (context) => {
  // nats-server 2.9 has no handshake_first, so a TLS proxy stands before it, and says that TLS is on offer.
  const [{ cert, key, files }, stranger, nats] = await Promise.all([
    makeCertificates(),
    makeCertificates(),
    startNats(),
  ]);
  const proxy = createTlsServer({ cert, key }, (client) => {
    const server = createConnection(nats.port, '127.0.0.1').on('error', () => client.destroy());
    server.once('data', (greeting) => {
      client.write(String(greeting).replace('{', '{"tls_required":true,'));
      server.pipe(client);
    });
    client.on('error', () => server.destroy()).pipe(server);
  });
  const url = `tls://127.0.0.1:${await listen(proxy, context)}`;
  context.expect(await tryToConnect(url, { caFile: files.ca })).toBe('connected');
  context.expect(await tryToConnect(url, { caFile: stranger.files.ca })).toContain('certificate');
});

test.concurrent.for(['nats', 'tls'])('a %s:// attempt that times out leaves no socket', async (scheme, context) => {
  let open = 0;
  const mute = createServer((socket) => {
    open++;
    socket
      .on('error', () => undefined)
      .on('close', () => open--)
      .resume();
  });
  context.expect(await tryToConnect(`${scheme}://127.0.0.1:${await listen(mute, context)}`)).toContain('timeout');
  await until(() => open === 0, 10_000);
});
