// What `usher activate` and `usher promote` share.
import {
  describeRefusal,
  loadKeys,
  shortVersion,
  signingKeyFlag,
  type requestActivation,
  type SwapOutcome,
} from '@usher/fleet';
import { CommandError, openBus, operatorClientFlags, withOperator, type OperatorClientOptions } from '@usher/service';
import type { Command } from 'commander';

export interface SwapOptions extends OperatorClientOptions {
  signingKeyFile?: string;
}

export function swapFlags(command: Command): void {
  signingKeyFlag(command);
  operatorClientFlags(command);
}

/** Asks `usher serve` at `path`, or a fleet's watcher with `overNats`. */
export async function askForSwap(
  path: string,
  overNats: typeof requestActivation,
  version: string,
  options: SwapOptions,
): Promise<void> {
  async function ask(): Promise<SwapOutcome> {
    if (options.url || !options.natsUrl) return withOperator(options, (client) => client.write(path, { version }));
    const keys = loadKeys(options);
    const bus = await openBus(options);
    return overNats(bus, keys, version).finally(() => bus.close());
  }
  const outcome = await ask();
  if ('refusal' in outcome) throw new CommandError(`nothing changed: ${describeRefusal(outcome.refusal)}`, 1);
  console.log(`Version ${shortVersion(outcome.version)} is live.`);
}
