import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { createMemoryBus, type Bus } from '@usher/bus';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Registry } from 'prom-client';
import { openBus, type BusOptions } from './bus-flags.ts';
import { createHealth } from './health.ts';
import { createListener, type Listener } from './listener.ts';
import { createLogger } from './log.ts';
import { combineProbes, probeOf, type Probed } from './probes.ts';
import type { Role } from './role.ts';
import type { Address, Service, ServiceDefinition } from './service.ts';
import type { TlsOptions } from './tls.ts';
import { startTracing } from './tracing.ts';
import type { Primary } from './workers/worker.ts';

export interface HostOptions extends TlsOptions, BusOptions {
  listen: Address;
  id?: string;
  logLevel: string;
  shutdownGrace: number;
  workers?: number;
  stateDir?: string;
}

/** A process's services, created and with their routes in place, but not started. */
export interface Host {
  readonly log: Logger;
  readonly bus: Bus;
  readonly listener: Listener;
  readonly probed: Probed;
  readonly processMetrics: Registry;
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** `alone` is the role of a command that is one service on NATS. `primary` is set in a worker. */
export async function openHost(
  definitions: readonly ServiceDefinition[],
  options: HostOptions,
  alone: Role | undefined,
  primary?: Primary,
): Promise<Host> {
  const suffix = primary ? `-${primary.index}` : '';
  const idOf = (role: Role): string => ((alone && options.id) || `${options.id ?? hostname()}-${role}`) + suffix;
  const instance = randomUUID();

  const root = await createLogger(options.logLevel);
  const log = alone ? root.child({ role: alone, id: idOf(alone) }) : root;
  const stopTracing = await startTracing(alone ? `usher-${alone}` : 'usher', instance, (text) => log.warn(text));
  const keepsStores = definitions.some((each) => each.keepsStores);
  const bus =
    primary?.bus ??
    (alone ? await openBus(options, { role: alone, name: idOf(alone), log, keepsStores }) : createMemoryBus(log));
  const processMetrics = new Registry();
  if (!primary) collectDefaultMetrics({ register: processMetrics, eventLoopMonitoringPrecision: 100 });
  const listener = await createListener(options.listen, options, log, processMetrics);

  const services: Service[] = [];
  const probes: Probed[] = [];
  for (const definition of definitions) {
    const [role, id] = [definition.role, idOf(definition.role)];
    const context = {
      role,
      id,
      instance,
      embedded: !alone,
      bus,
      log: root.child({ role, id }),
      registry: new Registry(),
      health: createHealth(),
    };
    if (bus.notice) context.health.notice('nats-store', bus.notice);
    const service = await definition.create(context, options as never);
    service.routes?.(listener.server);
    services.push(service);
    probes.push(probeOf(context, service));
  }

  return {
    log,
    bus,
    listener,
    processMetrics,
    probed: combineProbes(probes),
    async start() {
      for (const service of services) await service.start();
    },
    async stop() {
      for (const service of services.toReversed()) await service.stop();
      await bus.close();
      await stopTracing();
    },
  };
}
