import cluster from 'node:cluster';
import { once } from 'node:events';
import type { Bus } from '@usher/bus';
import type { Logger } from 'pino';
import type { Listener } from '../listener.ts';
import type { Probed } from '../probes.ts';
import { CommandError } from '../service.ts';
import { openChannel, type Channel } from './channel.ts';
import type { PrimaryCalls, WorkerCalls } from './protocol.ts';
import { relayFor } from './relay.ts';

export interface Workers extends Probed {
  /** Gives the URL once every worker listens. */
  listen(): Promise<string>;
  /** Rejects if a worker ends before it listens. One that ends later is replaced. */
  readonly failed: Promise<never>;
  shutDown(signal: NodeJS.Signals): Promise<void>;
}

interface Worker {
  readonly channel: Channel<WorkerCalls>;
  readonly ended: Promise<unknown>;
  readonly kill: () => void;
  listening: boolean;
}

/**
 * Runs the evaluator as `count` processes that share one port. Each is a member of the fleet in its own right,
 * and takes part in the swap like any other; this process lends them its bus and answers what is no review.
 */
export function createWorkers(count: number, bus: Bus, listener: Listener, log: Logger): Workers {
  const workers = new Map<number, Worker>();
  let stopping = false;
  let fail: (error: Error) => void;
  const failed = new Promise<never>((_, reject) => (fail = reject));
  failed.catch(() => undefined);

  function fork(index: number, onListening: (url: string) => void): void {
    const child = cluster.fork();
    const relay = relayFor(bus, () => channel);
    const channel: Channel<WorkerCalls> = openChannel<WorkerCalls, PrimaryCalls>(child, {
      ...relay,
      hello: () => ({ index, tls: listener.tls }),
      listening(url) {
        worker.listening = true;
        log.info({ worker: index, pid: child.process.pid }, 'a worker listens');
        onListening(url);
      },
      async forward(request) {
        const { statusCode, headers, rawPayload } = await listener.server.inject(request);
        return { status: statusCode, headers, body: rawPayload };
      },
    });
    const ended = once(child, 'exit').then(([code, signal]) => {
      relay.close();
      workers.delete(index);
      if (stopping) return;
      if (!worker.listening) return fail(new CommandError(`worker ${index} could not start`, code === 1 ? 1 : 2));
      log.error({ worker: index, code, signal }, 'a worker ended; starting another');
      fork(index, () => undefined);
    }, fail);
    const worker: Worker = { channel, ended, kill: () => child.process.kill('SIGKILL'), listening: false };
    workers.set(index, worker);
  }

  const serving = (): Worker[] => [...workers.values()].filter(({ listening }) => listening);
  const fromEach = async <T>(ask: (channel: Worker['channel']) => Promise<T[]>): Promise<T[]> =>
    (await Promise.all(serving().map(({ channel }) => ask(channel).catch(() => [])))).flat();

  return {
    failed,
    async listen() {
      cluster.setupPrimary({ serialization: 'advanced' });
      const urls = Array.from({ length: count }, (_, i) => new Promise<string>((resolve) => fork(i + 1, resolve)));
      const [url = ''] = await Promise.race([Promise.all(urls), failed]);
      return url;
    },
    unready: () => fromEach((channel) => channel.call('unready')),
    metrics: () => fromEach((channel) => channel.call('metrics')),
    async shutDown(signal) {
      stopping = true;
      for (const { channel, listening, kill } of workers.values()) {
        if (listening) channel.tell('shutDown', signal);
        else kill();
      }
      await Promise.all([...workers.values()].map(({ ended }) => ended));
    },
  };
}
