import { fetchVersion, renderVersion, type VersionReport } from '@usher/fleet';
import { stringifyJson } from '@usher/json';
import { openBus, operatorClientFlags, withOperator, type OperatorClientOptions } from '@usher/service';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

interface Options extends OperatorClientOptions {
  against?: string;
  output: 'text' | 'json';
}

async function ask(version: string, options: Options): Promise<VersionReport> {
  const { against } = options;
  if (options.url || !options.natsUrl)
    return withOperator(options, (client) => client.read('/version', { version, against }));
  const bus = await openBus(options);
  return fetchVersion(bus, version, against).finally(() => bus.close());
}

export function configure(command: Command): void {
  command
    .argument(
      '[version]',
      'a version that usher status lists, its first digits, "live", "previous" or "candidate"',
      'live',
    )
    .option('--against <version>', 'compare with this version, and not with the one before')
    .addOption(outputOption());
  operatorClientFlags(command);
  command
    .addHelpText(
      'after',
      `
Examples:
  usher show 3f9a1c07be52 --nats-url nats://127.0.0.1:4222
  usher show candidate --url https://127.0.0.1:8443 --ca-file certs/ca.crt`,
    )
    .action(async (version: string, options: Options) => {
      const report = await ask(version, options);
      console.log(options.output === 'json' ? stringifyJson(report, 2) : renderVersion(report));
    });
}
