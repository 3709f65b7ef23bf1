import type { Bus, BusLog } from './bus.ts';

export interface NatsOptions {
  /** One or more URLs, with commas between. Each may carry `user:password@`; `tls://` insists on TLS. */
  readonly url: string;
  /** Replies come to `usher.inbox.ROLE.…`, so that NATS permissions can keep them from other roles. */
  readonly role: 'watcher' | 'evaluator' | 'dispatcher' | 'sandbox' | 'aggregator' | 'operator';
  /** The connection's name in the server's monitoring. */
  readonly name?: string | undefined;
  readonly user?: string | undefined;
  /** Files are read again at each reconnection, so rotated credentials need no restart. */
  readonly passwordFile?: string | undefined;
  readonly tokenFile?: string | undefined;
  /** A `.creds` file, with a user JWT and its seed. */
  readonly credentialsFile?: string | undefined;
  readonly caFile?: string | undefined;
  readonly certFile?: string | undefined;
  readonly keyFile?: string | undefined;
  /** Copies of the stores in a NATS cluster; a watcher adds any that are missing. The default is 1. */
  readonly replicas?: number | undefined;
  readonly log?: BusLog | undefined;
  /** For commands: connect now or reject with the cause. Services leave it out, and try for ever. */
  readonly failFast?: boolean | undefined;
}

/** Resolves without waiting for a server, unless `failFast` is set. Rejects on a bad URL or an unreadable file. */
export async function connectNats(options: NatsOptions): Promise<Bus> {
  const { createNatsBus } = await import('./nats/bus.ts');
  return createNatsBus(options);
}
