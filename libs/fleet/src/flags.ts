import { parseDuration } from '@usher/service';
import type { Command } from 'commander';

export interface FleetOptions {
  stateDir?: string | undefined;
  /** In milliseconds. 0 means no limit. */
  maxStaleness?: number | undefined;
  verifyKeyFile?: string | undefined;
}

/** Watchers, aggregators and members of one process all ask for it. */
export function verifyKeyFlag(command: Command): void {
  if (command.options.some(({ long }) => long === '--verify-key-file')) return;
  command.option('--verify-key-file <file>', 'accept only what these Ed25519 public keys (PEM) have signed');
}

export function signingKeyFlag(command: Command): void {
  command.option('--signing-key-file <file>', "sign with the fleet's Ed25519 private key (PEM)");
}

export function fleetFlags(command: Command): void {
  command
    .option('--state-dir <dir>', 'keep the last good snapshot here, to start without NATS')
    .option(
      '--max-staleness <duration>',
      'refuse reviews after this long without contact to NATS (default: never)',
      parseDuration,
    );
  verifyKeyFlag(command);
}
