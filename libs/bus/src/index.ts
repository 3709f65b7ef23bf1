export {
  defineCall,
  defineTopic,
  type Bus,
  type BusLog,
  type Call,
  type Handler,
  type Headers,
  type Incoming,
  type Journal,
  type RequestOptions,
  type StoredValue,
  type Topic,
  type Unsubscribe,
} from './bus.ts';
export { connectNats } from './connect.ts';
export { BusCanceled, BusError, BusTimeout, BusUnavailable, NoResponders, RemoteError } from './errors.ts';
export { createMemoryBus } from './memory.ts';
export type { NatsOptions } from './nats/options.ts';
