import type { Bus } from '../bus.ts';
import type { NatsOptions } from '../connect.ts';

export async function createNatsBus(_options: NatsOptions): Promise<Bus> {
  throw new Error('the NATS bus is not built yet');
}
