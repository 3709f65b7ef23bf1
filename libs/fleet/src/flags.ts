import { parseCount, parseDuration } from '@usher/service';
import { Option, type Command } from 'commander';

export interface FleetOptions {
  stateDir?: string | undefined;
  /** In milliseconds. 0 means no limit. */
  maxStaleness?: number | undefined;
  verifyKeyFile?: string | undefined;
}

/** Several services of one process ask for these flags, each in a different group. */
function addOnce(command: Command, flags: string, description: string): void {
  if (!command.options.some((option) => option.flags === flags)) command.option(flags, description);
}

export function verifyKeyFlag(command: Command): void {
  addOnce(command, '--verify-key-file <file>', 'accept only what these Ed25519 public keys (PEM) have signed');
}

export function signingKeyFlag(command: Command): void {
  command.option('--signing-key-file <file>', "sign with the fleet's Ed25519 private key (PEM)");
}

export function stateDirFlag(command: Command): void {
  addOnce(
    command,
    '--state-dir <dir>',
    'keep the last good snapshot here, to start from if the files are bad or NATS is down',
  );
}

export function rolloutFlags(command: Command): void {
  const rollout = new Option(
    '--rollout <mode>',
    'whether an edit goes live, or is first judged beside the live version',
  );
  command
    .option('--revision <text>', "what the history calls these files (default: their checkout's commit)")
    .addOption(rollout.choices(['immediate', 'shadow']).default('immediate'))
    .option(
      '--promote-after <duration>',
      'promote a candidate that has denied nothing new for this long',
      parseDuration,
    )
    .option('--promote-min-reviews <count>', 'the reviews that it must have judged by then (default: 100)', parseCount);
}

export function fleetFlags(command: Command): void {
  stateDirFlag(command);
  command.option(
    '--max-staleness <duration>',
    'refuse reviews after this long without contact to NATS (default: never)',
    parseDuration,
  );
  verifyKeyFlag(command);
}
