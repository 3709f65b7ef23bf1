import { InvalidArgumentError, type Command } from 'commander';

export interface FleetOptions {
  stateDir?: string | undefined;
  /** In milliseconds. */
  maxStaleness?: number | undefined;
  verifyKeyFile?: string | undefined;
}

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads a flag's duration as Kubernetes writes one, such as `90s` or `1h30m`, into milliseconds. */
export function durationFlag(text: string): number {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
  const total = parts.reduce((sum, [, count, unit]) => sum + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS], 0);
  if (total > 0 && parts.map(([part]) => part).join('') === text) return total;
  throw new InvalidArgumentError('Expected a positive duration with a unit, such as 30s, 5m or 1h30m.');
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
      durationFlag,
    );
  verifyKeyFlag(command);
}
