import { connectNats, type Bus, type NatsOptions } from '@usher/bus';
import type { Command } from 'commander';
import { parseCount } from './flags.ts';
import { CommandError } from './service.ts';

export interface BusOptions {
  natsUrl?: string;
  natsUser?: string;
  natsPasswordFile?: string;
  natsTokenFile?: string;
  natsCredsFile?: string;
  natsCaFile?: string;
  natsCertFile?: string;
  natsKeyFile?: string;
  natsReplicas?: number;
}

export function busFlags(command: Command): void {
  command
    .option('--nats-url <url>', 'the NATS servers, with commas between; tls:// insists on TLS')
    .option('--nats-user <name>', 'the NATS user')
    .option('--nats-password-file <file>', "that user's password")
    .option('--nats-token-file <file>', 'a NATS token')
    .option('--nats-creds-file <file>', 'a NATS .creds file')
    .option('--nats-ca-file <file>', "the CA of the NATS servers' certificates")
    .option('--nats-cert-file <file>', 'a client certificate for NATS')
    .option('--nats-key-file <file>', "that certificate's key")
    .option('--nats-replicas <count>', 'the least copies of the stores in a NATS cluster', parseCount);
}

/** A command connects as `operator`, at once or not at all. A service passes its own role and tries for ever. */
export function openBus(
  options: BusOptions,
  client: Pick<NatsOptions, 'role' | 'name' | 'log' | 'failFast' | 'keepsStores'> = {
    role: 'operator',
    failFast: true,
  },
): Promise<Bus> {
  if (!options.natsUrl) throw new CommandError('--nats-url is required');
  return connectNats({
    ...client,
    url: options.natsUrl,
    user: options.natsUser,
    passwordFile: options.natsPasswordFile,
    tokenFile: options.natsTokenFile,
    credentialsFile: options.natsCredsFile,
    caFile: options.natsCaFile,
    certFile: options.natsCertFile,
    keyFile: options.natsKeyFile,
    replicas: options.natsReplicas,
  });
}
