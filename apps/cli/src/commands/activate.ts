import { describeRefusal, loadKeys, requestActivation, shortVersion, signingKeyFlag } from '@usher/fleet';
import { busFlags, CommandError, openBus, type BusOptions } from '@usher/service';
import type { Command } from 'commander';

interface Options extends BusOptions {
  signingKeyFile?: string;
}

export function configure(command: Command): void {
  command.argument('<version>', 'a version that usher status lists, or its first digits');
  signingKeyFlag(command);
  busFlags(command);
  command
    .addHelpText(
      'after',
      `
The version stays live until the watcher's files change. Exits with 1 when a member refuses it.

Example:
  usher activate 3f9a1c07be52 --nats-url nats://127.0.0.1:4222 --signing-key-file signing.key`,
    )
    .action(async (version: string, options: Options) => {
      const keys = loadKeys(options);
      const bus = await openBus(options);
      const outcome = await requestActivation(bus, keys, version).finally(() => bus.close());
      if ('refusal' in outcome) throw new CommandError(`nothing changed: ${describeRefusal(outcome.refusal)}`, 1);
      console.log(`Version ${shortVersion(outcome.version)} is live.`);
    });
}
