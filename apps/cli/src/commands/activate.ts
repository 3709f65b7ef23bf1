import { requestActivation } from '@usher/fleet';
import type { Command } from 'commander';
import { askForSwap, swapFlags, type SwapOptions } from '../swap-request.ts';

export function configure(command: Command): void {
  command.argument('<version>', 'a version that usher status lists, its first digits, or "previous"');
  swapFlags(command);
  command
    .addHelpText(
      'after',
      `
The version stays live until the watcher's files change, and any candidate is dropped.
Exits with 1 when a member refuses it.

Examples:
  usher activate 3f9a1c07be52 --nats-url nats://127.0.0.1:4222 --signing-key-file signing.key
  usher activate previous --url https://127.0.0.1:8443 --ca-file certs/ca.crt --token-file token`,
    )
    .action((version: string, options: SwapOptions) => askForSwap('/activate', requestActivation, version, options));
}
