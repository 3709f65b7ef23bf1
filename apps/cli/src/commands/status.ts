import { fetchStatus, renderStatus, withHealth, type FleetStatus } from '@usher/fleet';
import { CommandError, openBus, operatorClientFlags, withOperator, type OperatorClientOptions } from '@usher/service';
import { Option, type Command } from 'commander';

interface Options extends OperatorClientOptions {
  output: 'text' | 'json';
}

async function ask(options: Options): Promise<FleetStatus> {
  // On NATS, a watcher answers too.
  if (options.natsUrl && !options.url) {
    const bus = await openBus(options);
    return fetchStatus(bus).finally(() => bus.close());
  }
  const status = await withOperator(options, (client) => client.read<FleetStatus>('/fleet'));
  if ([status?.members, status?.history].every(Array.isArray)) return status;
  throw new CommandError("the answer is not a fleet's status");
}

export function configure(command: Command): void {
  command.addOption(new Option('--output <format>', 'how to print').choices(['text', 'json']).default('text'));
  operatorClientFlags(command);
  command
    .addHelpText(
      'after',
      `
Exits with 1 when it lists a problem, such as drift or a role that is missing.

Examples:
  usher status --nats-url nats://127.0.0.1:4222
  usher status --url https://127.0.0.1:8443 --ca-file certs/ca.crt`,
    )
    .action(async (options: Options) => {
      const status = withHealth(await ask(options));
      console.log(options.output === 'json' ? JSON.stringify(status, undefined, 2) : renderStatus(status));
      if (!status.healthy) process.exitCode = 1;
    });
}
