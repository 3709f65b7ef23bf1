import { JetStreamApiCodes, type StreamInfo } from '@nats-io/jetstream';
import type { Journal } from '../bus.ts';
import { hasCode, OBJECT_STREAM, type Stores } from './buckets.ts';

const STREAM = 'usher_decisions';
const SUBJECT = 'usher.decisions.log';

/** Longer than any sender goes on retrying. The server wants it within the stream's age. */
const DUPLICATE_WINDOW_MS = 30_000;
const NANOS_PER_MS = 1e6;

function infoOf({ manager }: Stores, stream: string): Promise<StreamInfo | undefined> {
  return manager.streams.info(stream).catch((error: unknown) => {
    if (hasCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
    throw error;
  });
}

export function createJournal(open: (subject: string) => Promise<Stores>, replicas: number): Journal {
  return {
    async append(id, text) {
      await (await open(SUBJECT)).manager.jetstream().publish(SUBJECT, text, { msgID: id });
    },
    async state() {
      const info = await infoOf(await open(SUBJECT), STREAM);
      if (!info) return undefined;
      const { created, state, config } = info;
      return {
        identity: created,
        first: state.first_seq,
        last: state.last_seq,
        maxBytes: config.max_bytes > 0 ? config.max_bytes : Infinity,
        maxAgeMs: config.max_age / NANOS_PER_MS || Infinity,
      };
    },
    // Like objects, and for the same reason, it is read without a consumer.
    async read(seq) {
      return (await (await open(SUBJECT)).manager.streams.getMessage(STREAM, { seq }))?.string();
    },
    async keep({ maxBytes, maxAgeMs }, overrules) {
      const stores = await open(SUBJECT);
      const info = await infoOf(stores, STREAM);
      const limits = {
        max_bytes: maxBytes,
        max_age: maxAgeMs * NANOS_PER_MS,
        duplicate_window: Math.min(DUPLICATE_WINDOW_MS, maxAgeMs) * NANOS_PER_MS,
        num_replicas: Math.max(replicas, info?.config.num_replicas ?? 1),
      };
      if (info) {
        const differs = Object.entries(limits).some(
          ([key, value]) => info.config[key as keyof typeof limits] !== value,
        );
        if (overrules && differs) await stores.manager.streams.update(STREAM, limits);
        return true;
      }
      // Where an account has little room, the configuration gets it first.
      if (!(await infoOf(stores, OBJECT_STREAM))) return false;
      await stores.manager.streams.add({ name: STREAM, subjects: [SUBJECT], ...limits });
      return true;
    },
  };
}
