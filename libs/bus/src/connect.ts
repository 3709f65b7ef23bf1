import type { Bus } from './bus.ts';
import type { NatsOptions } from './nats/options.ts';

/** Resolves without waiting for a server, unless `failFast` is set. Rejects on a bad URL or an unreadable file. */
export async function connectNats(options: NatsOptions): Promise<Bus> {
  const { createNatsBus } = await import('./nats/bus.ts');
  return createNatsBus(options);
}
