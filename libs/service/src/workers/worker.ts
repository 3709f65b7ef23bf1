import { join } from 'node:path';
import type { Bus } from '@usher/bus';
import type { FastifyInstance } from 'fastify';
import type { Probed } from '../probes.ts';
import type { TlsOptions } from '../tls.ts';
import { openChannel, type Channel, type Port } from './channel.ts';
import type { PrimaryCalls, WorkerCalls } from './protocol.ts';
import { relayedBus } from './relay.ts';

export interface Primary {
  /** This worker's number, from 1. */
  readonly index: number;
  readonly bus: Bus;
  /** The flags that differ from the primary's. */
  readonly options: TlsOptions & { stateDir?: string };
  /** Resolves when the primary says to shut down. */
  readonly signalled: Promise<NodeJS.Signals>;
  /** Passes all but reviews to the primary, which asks `probed` for this worker's part of the answer. */
  forward(server: FastifyInstance, probed: Probed): void;
  listening(url: string): void;
}

export async function joinPrimary({ stateDir }: { stateDir?: string }): Promise<Primary> {
  // A terminal signals the whole process group. Only the primary acts on that, so it knows why its workers end.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);

  let own: Probed | undefined;
  let shutDown: (signal: NodeJS.Signals) => void;
  const signalled = new Promise<NodeJS.Signals>((resolve) => (shutDown = resolve));
  const { bus, events } = relayedBus(() => channel);
  const channel: Channel<PrimaryCalls> = openChannel<PrimaryCalls, WorkerCalls>(process as Port, {
    ...events,
    unready: async () => (await own?.unready()) ?? [],
    metrics: async () => (await own?.metrics()) ?? [],
    shutDown: (signal) => shutDown(signal),
  });
  const { index, tls } = await channel.call('hello');
  await channel.call('reportConnection');

  return {
    index,
    bus,
    signalled,
    options: {
      tlsCertFile: tls?.cert,
      tlsPrivateKeyFile: tls?.key,
      // The first keeps the folder itself, so that it still finds what a single process saved.
      stateDir: stateDir && index > 1 ? join(stateDir, `worker-${index}`) : stateDir,
    },
    forward(server, probed) {
      own = probed;
      for (const method of ['GET', 'POST'] as const) {
        server.route({
          method,
          url: '*',
          async handler(request, reply) {
            // The body is written anew, so its length and encoding no longer hold.
            const { 'content-length': _length, 'transfer-encoding': _encoding, ...headers } = request.headers;
            const payload = JSON.stringify(request.body);
            const answer = await channel.call('forward', { method, url: request.url, headers, payload });
            const { connection: _, ...content } = answer.headers;
            return reply.code(answer.status).headers(content).send(answer.body);
          },
        });
      }
    },
    listening: (url) => channel.tell('listening', url),
  };
}
