import cluster from 'node:cluster';
import { setTimeout as sleep } from 'node:timers/promises';
import { openHost, type HostOptions } from './host.ts';
import type { Listener } from './listener.ts';
import { addProbes, combineProbes } from './probes.ts';
import type { Role } from './role.ts';
import type { ServiceDefinition } from './service.ts';
import { createWorkers } from './workers/primary.ts';
import { joinPrimary } from './workers/worker.ts';

/** A second signal finds no handler, and ends the process at once. */
function shutdownSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const received = (signal: NodeJS.Signals): void => {
      process.off('SIGTERM', received).off('SIGINT', received);
      resolve(signal);
    };
    process.on('SIGTERM', received).on('SIGINT', received);
  });
}

async function drain(listener: Listener, signal: NodeJS.Signals, graceMs: number): Promise<void> {
  // Load balancers learn late that a Pod is going. At a terminal, nobody has to be told.
  if (signal === 'SIGTERM') await sleep(graceMs);
  await listener.close();
}

async function runWorker(evaluator: readonly ServiceDefinition[], options: HostOptions, alone?: Role): Promise<void> {
  const primary = await joinPrimary(options);
  const host = await openHost(evaluator, { ...options, ...primary.options }, alone, primary);
  primary.forward(host.listener.server, host.probed);
  primary.listening(await host.listener.listen());
  await host.start();

  const signal = await primary.signalled;
  host.listener.server.listener.draining = true;
  await drain(host.listener, signal, options.shutdownGrace);
  await host.stop();
}

/** Runs services behind one listener until a signal ends them. Several share the in-memory bus; one joins NATS. */
export async function hostServices(definitions: readonly ServiceDefinition[], options: HostOptions): Promise<void> {
  const alone = definitions.length === 1 ? definitions[0]?.role : undefined;
  const { workers: count = 1 } = options;
  const inWorkers = definitions.filter(({ hasWorkers }) => count > 1 && hasWorkers);
  if (inWorkers.length && cluster.isWorker) return runWorker(inWorkers, options, alone);

  const signalled = shutdownSignal();
  const host = await openHost(
    definitions.filter((each) => !inWorkers.includes(each)),
    options,
    alone,
  );
  const { log, listener } = host;
  const workers = inWorkers.length ? createWorkers(count, host.bus, listener, log) : undefined;
  addProbes(listener.server, combineProbes([host.probed, ...(workers ? [workers] : [])]), host.processMetrics);
  log.info({ url: await (workers ?? listener).listen() }, 'listening');

  const running = host.start().then(() => {
    log.info('started');
    return workers?.failed ?? signalled;
  });
  const signal = await Promise.race([signalled, running]);

  log.info({ signal }, 'shutting down');
  listener.server.listener.draining = true;
  await (workers ? workers.shutDown(signal) : drain(listener, signal, options.shutdownGrace));
  await host.stop();
}
