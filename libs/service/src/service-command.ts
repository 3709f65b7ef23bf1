import { InvalidArgumentError, Option, type Command } from 'commander';
import { busFlags } from './bus-flags.ts';
import { report, runCommand, UsherCommand } from './command.ts';
import { parseCount, parseDuration } from './flags.ts';
import type { HostOptions } from './host.ts';
import { LOG_LEVELS } from './log.ts';
import type { Role } from './role.ts';
import type { Address, ServiceDefinition } from './service.ts';

/** Each role has its own, so that a fleet runs on one host without flags. */
const DEFAULT_PORTS: Record<Role, number> = {
  evaluator: 8443,
  watcher: 8444,
  dispatcher: 8445,
  sandbox: 8446,
  aggregator: 8447,
  auditor: 8448,
};

const LOOPBACK = '127.0.0.1';

function parseAddress(text: string): Address {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (!(Number(port) <= 65_535)) throw new InvalidArgumentError('Give HOST:PORT, such as 127.0.0.1:8443 or [::]:8443.');
  return { host: bracketed ?? (plain || LOOPBACK), port: Number(port) };
}

function hostFlags(command: Command, port: number): void {
  command
    .addOption(
      new Option('--listen <host:port>', 'where to serve; a missing host is loopback')
        .argParser(parseAddress)
        .default({ host: LOOPBACK, port }, `${LOOPBACK}:${port}`),
    )
    .option('--tls-cert-file <file>', 'the serving certificate; without one, a self-signed pair is made')
    .option('--tls-private-key-file <file>', "that certificate's key")
    .option('--client-ca-file <file>', 'reviews then need a client certificate from this CA')
    .option('--insecure-http', 'serve plain HTTP')
    .option('--id <name>', "this member's name in the fleet (default: host and service)")
    .addOption(new Option('--log-level <level>', 'debug logs every review').choices(LOG_LEVELS).default('info'))
    .addOption(
      new Option('--shutdown-grace <duration>', 'how long to keep answering after SIGTERM')
        .argParser(parseDuration)
        .default(5000, '5s'),
    );
}

/** Makes `command` run these services: one on NATS, or several on the in-memory bus, started in this order. */
export function serviceCommand(command: Command, definitions: readonly ServiceDefinition[]): Command {
  const alone = definitions.length === 1 ? definitions[0]?.role : undefined;
  for (const addFlags of new Set(definitions.flatMap(({ flags }) => flags))) addFlags(command);
  hostFlags(command, DEFAULT_PORTS[alone ?? 'evaluator']);
  if (definitions.some(({ hasWorkers }) => hasWorkers)) {
    command.option('--workers <count>', 'processes that answer reviews, to use several cores', parseCount, 1);
  }
  if (alone) busFlags(command);

  return command.action(async (options: HostOptions) => {
    // On a large machine V8 lets the heap grow fourfold between collections, which shows as peaks after reloads.
    (await import('node:v8')).setFlagsFromString('--heap-growing-percent=100');
    const { hostServices } = await import('./lifecycle.ts');
    const wanted = definitions.filter((each) => each.isWanted?.(options as never) ?? true);
    // After a failed start, the services that did start would keep the process alive.
    process.exit(await hostServices(wanted, options).then(() => 0, report));
  });
}

/** Loads what a service does only once it starts. */
export async function preloadHost(): Promise<void> {
  await Promise.all([import('./lifecycle.ts'), import('pino')]);
}

/** The entry point of a service that is built by itself. */
export function runAlone(definition: ServiceDefinition): Promise<void> {
  return runCommand(serviceCommand(new UsherCommand(`usher-${definition.role}`), [definition]));
}
