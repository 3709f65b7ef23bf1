import { messageOf } from '@usher/basics';
import { fetchStatus, renderStatus, withHealth, type CandidateReport, type FleetStatus } from '@usher/fleet';
import { CommandError, openBus, operatorClientFlags, withOperator, type OperatorClientOptions } from '@usher/service';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

interface Options extends OperatorClientOptions {
  output: 'text' | 'json';
}

async function ask(options: Options): Promise<FleetStatus> {
  // On NATS, a watcher answers too.
  if (options.natsUrl && !options.url) {
    const bus = await openBus(options);
    return fetchStatus(bus).finally(() => bus.close());
  }
  return withOperator(options, async (client) => {
    const status = await client.read<FleetStatus>('/fleet');
    if (![status?.members, status?.history].every(Array.isArray)) {
      throw new CommandError("the answer is not a fleet's status");
    }
    const { candidate } = status;
    if (!candidate) return status;
    // The changes name users and objects, so they may need a token where the rest does not.
    const report = await client.read<CandidateReport>('/candidate').catch((error: unknown) => ({
      ...candidate,
      notes: [...candidate.notes, `its changes are not shown: ${messageOf(error)}`],
    }));
    return { ...status, candidate: report };
  });
}

export function configure(command: Command): void {
  command.addOption(outputOption());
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
