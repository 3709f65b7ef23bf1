import type { AddressInfo, Socket } from 'node:net';
import type { Server as TlsServer, TLSSocket } from 'node:tls';
import Fastify, { type FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Address, ListenerState } from './service.ts';
import { loadTls, reloadTls, tlsFiles, type TlsFiles, type TlsOptions } from './tls.ts';

/** Go clients reuse an idle connection for 90 s. A server that closes it sooner races with their next request. */
const IDLE_TIMEOUT_MS = 120_000;

/** No caller waits longer for a webhook than 30 s. */
const LAST_REQUEST_TIMEOUT_MS = 30_000;

export interface Listener {
  readonly server: FastifyInstance;
  /** Undefined for plain HTTP. */
  readonly tls: TlsFiles | undefined;
  /** Gives the URL. */
  listen(): Promise<string>;
  /** Takes no more connections, and resolves when the requests in flight are answered. */
  close(): Promise<void>;
}

export async function createListener(
  address: Address,
  options: TlsOptions,
  log: Logger,
  registry: Registry,
): Promise<Listener> {
  const files = await tlsFiles(options, address.host, log);
  const material = files && (await loadTls(files));
  // Probes have no certificate, so the handshake only asks for one, and each review checks it.
  const https = material && { ...material, requestCert: Boolean(files?.ca), rejectUnauthorized: false };
  const server = Fastify({
    ...(https && { https }),
    keepAliveTimeout: IDLE_TIMEOUT_MS,
    return503OnClosing: false,
    // No route has a schema. Saying so keeps Fastify from loading its validator.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  }) as unknown as FastifyInstance;
  server.server.headersTimeout = IDLE_TIMEOUT_MS;

  const tlsServer = server.server as unknown as TlsServer;
  if (files && material) reloadTls(tlsServer, files, material, log, registry);
  const state: ListenerState = {
    directPosts: new Map(),
    draining: false,
    trusts: files?.ca ? certifiedClients(tlsServer) : () => true,
  };
  server.decorate('listener', state);
  server.server.removeAllListeners('request').on('request', (request, response) => {
    const { method, url = '' } = request;
    const query = url.indexOf('?');
    const direct = method === 'POST' && state.directPosts.get(query < 0 ? url : url.slice(0, query));
    (direct || server.routing)(request, response);
  });

  // Go keeps spare connections that never carried a request. Node does not count those as idle when it closes.
  const connections = new Set<Socket>();
  server.server.on(files ? 'secureConnection' : 'connection', (socket: Socket) => {
    connections.add(socket.on('close', () => connections.delete(socket)));
  });

  return {
    server,
    tls: files,
    async listen() {
      await server.listen(address);
      const { port } = server.server.address() as AddressInfo;
      return `${files ? 'https' : 'http'}://${address.host.includes(':') ? `[${address.host}]` : address.host}:${port}`;
    },
    async close() {
      for (const socket of connections) if (socket.bytesRead === 0) socket.destroy();
      const giveUp = setTimeout(() => server.server.closeAllConnections(), LAST_REQUEST_TIMEOUT_MS);
      await server.close();
      clearTimeout(giveUp);
    },
  };
}

function noSchemas(): never {
  throw new Error('routes have no schemas');
}

function certifiedClients(server: TlsServer): (socket: Socket) => boolean {
  const certified = new WeakSet<Socket>();
  server.prependListener('secureConnection', (socket: TLSSocket) => {
    // Node calls a resumed TLS 1.3 session authorized even if it never showed a certificate.
    if (socket.authorized && socket.getPeerX509Certificate()) certified.add(socket);
  });
  return (socket) => certified.has(socket);
}
