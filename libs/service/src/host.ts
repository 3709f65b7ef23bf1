import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { createMemoryBus } from '@usher/bus';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { openBus, type BusOptions } from './bus-flags.ts';
import { createListener } from './listener.ts';
import { createLogger } from './log.ts';
import { addProbes, type Hosted } from './probes.ts';
import type { Address, Role, ServiceDefinition } from './service.ts';
import type { TlsOptions } from './tls.ts';
import { startTracing } from './tracing.ts';

export interface HostOptions extends TlsOptions, BusOptions {
  listen: Address;
  id?: string;
  logLevel: string;
  shutdownGrace: number;
}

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

/** Runs services behind one listener until a signal ends them. Several share the in-memory bus; one joins NATS. */
export async function hostServices(definitions: readonly ServiceDefinition[], options: HostOptions): Promise<void> {
  const signalled = shutdownSignal();
  const alone = definitions.length === 1 ? definitions[0]?.role : undefined;
  const idOf = (role: Role): string => (alone && options.id) || `${options.id ?? hostname()}-${role}`;
  const instance = randomUUID();

  const root = await createLogger(options.logLevel);
  const log = alone ? root.child({ role: alone, id: idOf(alone) }) : root;
  const stopTracing = await startTracing(alone ? `usher-${alone}` : 'usher', instance, (text) => log.warn(text));
  const bus = alone ? await openBus(options, { role: alone, name: idOf(alone), log }) : createMemoryBus(log);
  const processMetrics = new Registry();
  collectDefaultMetrics({ register: processMetrics, eventLoopMonitoringPrecision: 100 });
  const listener = await createListener(options.listen, options, log, processMetrics);

  const hosted: Hosted[] = [];
  for (const { role, create } of definitions) {
    const id = idOf(role);
    const context = {
      role,
      id,
      instance,
      embedded: !alone,
      bus,
      log: root.child({ role, id }),
      registry: new Registry(),
    };
    const service = await create(context, options as never);
    service.routes?.(listener.server);
    hosted.push({ context, service });
  }
  addProbes(listener.server, hosted, processMetrics);
  log.info({ url: await listener.listen() }, 'listening');

  const starting = (async (): Promise<NodeJS.Signals> => {
    for (const { service } of hosted) await service.start();
    log.info('started');
    return signalled;
  })();
  const signal = await Promise.race([signalled, starting]);

  log.info({ signal }, 'shutting down');
  listener.server.listener.draining = true;
  // Load balancers learn late that a Pod is going. At a terminal, nobody has to be told.
  if (signal === 'SIGTERM') await sleep(options.shutdownGrace);
  await listener.close();
  for (const { service } of hosted.toReversed()) await service.stop();
  await bus.close();
  await stopTracing();
}
