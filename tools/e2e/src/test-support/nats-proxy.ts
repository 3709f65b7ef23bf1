import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** One client's cable to a NATS server on loopback. */
export interface NatsProxy {
  readonly url: string;
  /** Delays what the server sends. */
  delayMs: number;
  /** Sees what the client sends. Returning false swallows it, and all that follows on that connection. */
  inspect?: (text: string) => boolean;
  /** `reset` closes connections and refuses new ones; `silence` lets them hang. */
  cut(how: 'reset' | 'silence'): void;
  mend(): void;
  close(): void;
}

export async function startNatsProxy(natsPort: number): Promise<NatsProxy> {
  const sockets = new Set<Socket>();
  let state: 'whole' | 'reset' | 'silence' = 'whole';
  const dropAll = () => sockets.forEach((socket) => socket.destroy());

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'reset') return void client.destroy();
    const upstream = connect({ host: '127.0.0.1', port: natsPort, noDelay: true });
    let swallowing = false;
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => {
        sockets.delete(socket);
        client.destroy();
        upstream.end();
      });
    }
    client.on('data', (bytes) => {
      swallowing ||= proxy.inspect?.(bytes.toString('latin1')) === false;
      if (state === 'whole' && !swallowing) upstream.write(bytes);
    });
    upstream.on('data', (bytes) => {
      if (state !== 'whole') return;
      if (proxy.delayMs) setTimeout(() => client.write(bytes), proxy.delayMs);
      else client.write(bytes);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const proxy: NatsProxy = {
    url: `nats://127.0.0.1:${(server.address() as AddressInfo).port}`,
    delayMs: 0,
    cut(how) {
      state = how;
      if (how === 'reset') dropAll();
    },
    mend() {
      // Bytes have been lost, so the old connections are of no use.
      dropAll();
      state = 'whole';
    },
    close() {
      server.close();
      dropAll();
    },
  };
  return proxy;
}
