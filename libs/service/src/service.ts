import type { RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import type { Bus } from '@usher/bus';
import type { Command } from 'commander';
import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import type { Health } from './health.ts';
import type { Role } from './role.ts';

/** What `Registry.getMetricsAsJSON` gives: the form in which metrics travel and are summed. */
export type MetricFamilies = Awaited<ReturnType<Registry['getMetricsAsJSON']>>;

export interface Address {
  host: string;
  port: number;
}

export interface ListenerState {
  /** By its exact path, what takes a POST before Fastify sees it. */
  readonly directPosts: Map<string, RequestListener>;
  /** Set from the start of a shutdown: answers then close their connection. */
  draining: boolean;
  /** Whether this connection may send reviews. */
  trusts(socket: Socket): boolean;
}

declare module 'fastify' {
  interface FastifyInstance {
    listener: ListenerState;
  }
}

export interface ServiceContext {
  readonly role: Role;
  /** This member's name in the fleet. */
  readonly id: string;
  /** New at each start, and the same for the services of one process. */
  readonly instance: string;
  /** Whether the bus is in memory, with every service in this process. */
  readonly embedded: boolean;
  readonly bus: Bus;
  readonly log: Logger;
  /** This service's own metrics. `/metrics` sums those of the process's services. */
  readonly registry: Registry;
  readonly health: Health;
}

export interface Service {
  /** Adds routes. Called once, before the process listens. */
  routes?(server: FastifyInstance): void;
  /** Called once the process listens. Must not wait for the bus. A rejection ends the process. */
  start(): Promise<void>;
  /** Why the service cannot do its work yet, or undefined when it can. */
  unready(): string | undefined;
  /** Metrics of other processes, summed into `/metrics`. */
  foreignMetrics?(): MetricFamilies[];
  /** Called after the last HTTP request has ended, while the bus is still open. */
  stop(): Promise<void>;
}

export interface ServiceDefinition<Options = never> {
  readonly role: Role;
  /** Each adds a group of flags. A group that several services of one process list is added once. */
  readonly flags: readonly ((command: Command) => void)[];
  /** It takes `--workers`, and then runs in that many processes. */
  readonly hasWorkers?: true;
  /** It looks after the bus's stores. */
  readonly keepsStores?: true;
  /** For a service that runs only when a flag asks for it. */
  isWanted?(options: Options): boolean;
  create(context: ServiceContext, options: Options): Service | Promise<Service>;
}

/** Ends a command with its message alone: 1 for a finding, such as invalid files, and 2 when it could not work. */
export class CommandError extends Error {
  readonly exitCode: 1 | 2;

  constructor(message: string, exitCode: 1 | 2 = 2, options?: ErrorOptions) {
    super(message, options);
    this.exitCode = exitCode;
  }
}
