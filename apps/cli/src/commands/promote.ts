import { requestPromotion } from '@usher/fleet';
import type { Command } from 'commander';
import { askForSwap, swapFlags, type SwapOptions } from '../swap-request.ts';

export function configure(command: Command): void {
  command.argument('[version]', 'promote only if this is still the candidate', 'candidate');
  swapFlags(command);
  command
    .addHelpText(
      'after',
      `
usher status shows what the candidate would change. Exits with 1 when a member refuses it.

Examples:
  usher promote --nats-url nats://127.0.0.1:4222 --signing-key-file signing.key
  usher promote 3f9a1c07be52 --url https://127.0.0.1:8443 --ca-file certs/ca.crt --token-file token`,
    )
    .action((version: string, options: SwapOptions) => askForSwap('/promote', requestPromotion, version, options));
}
