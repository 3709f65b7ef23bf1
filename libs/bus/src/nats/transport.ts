import { once } from 'node:events';
import { createConnection, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { NatsConnection, NodeConnectionOptions } from '@nats-io/transport-node';
import { NatsConnectionImpl, setTransportFactory } from '@nats-io/transport-node/lib/nats-base-client.js';
import { nodeResolveHost, NodeTransport } from '@nats-io/transport-node/lib/node_transport.js';

interface Server {
  hostname: string;
  port: number;
  tlsName: string;
}

/** A server greets at once, unless it has `handshake_first`. Such a server waits this long for TLS by default. */
const GREETING_MS = 2000;

/** The servers that last wanted TLS before their greeting, so that a reconnection does not wait again. */
const wantTlsFirst = new Set<string>();

/** The client's own transport, with what release 3.4 lacks. `nats-transport.integration.ts` shows each part. */
class Transport extends NodeTransport {
  #host = '';
  #isSilent = false;

  override async connect(server: Server, options: NodeConnectionOptions): Promise<void> {
    this.#host = server.hostname;
    const address = `${server.hostname} ${server.port}`;
    if (!options.tls) return super.connect(server, options);
    if (!wantTlsFirst.delete(address)) {
      const patience = setTimeout(() => this.#giveUpOnGreeting(), GREETING_MS);
      try {
        return await super.connect(server, options);
      } catch (error) {
        if (!this.#isSilent || this.done) throw error;
      } finally {
        clearTimeout(patience);
      }
    }
    await super.connect(server, { ...options, tls: { ...options.tls, handshakeFirst: true } });
    wantTlsFirst.add(address);
  }

  /** After a busy spell, timers run before sockets are read. */
  #giveUpOnGreeting(): void {
    setImmediate(() => this.#isSilent && this.socket.destroy());
  }

  /** Holds the socket from the start, so that `close` can end an attempt. */
  override async dial({ hostname, port }: Omit<Server, 'tlsName'>): Promise<Socket> {
    this.socket = createConnection({ host: hostname, port, noDelay: true });
    await once(this.socket, 'connect');
    this.#isSilent = true;
    return this.socket.once('data', () => (this.#isSilent = false));
  }

  override async tlsFirst(server: Server): Promise<TLSSocket> {
    await this.dial(server);
    this.#isSilent = false;
    return this.startTLS();
  }

  /** An IP address is no server name, and without `host` Node then checks the certificate against `localhost`. */
  override startTLS(): Promise<TLSSocket> {
    this.options = { ...this.options, tls: { ...this.options.tls, host: this.#host } as object };
    return super.startTLS();
  }

  /** The client closes only a socket whose greeting has come. */
  override close(error?: Error): Promise<void> {
    if (this.connected) return super.close(error);
    this.discard();
    return Promise.resolve();
  }

  /** For a server that answers no ping. The client would first wait for it to take all that is buffered. */
  override disconnect(): void {
    this.socket?.destroy();
  }
}

export function connect(options: NodeConnectionOptions): Promise<NatsConnection> {
  setTransportFactory({ factory: () => new Transport(), dnsResolveFn: nodeResolveHost });
  return NatsConnectionImpl.connect(options);
}
