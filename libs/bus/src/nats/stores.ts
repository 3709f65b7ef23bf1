import { JetStreamApiCodes } from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import type { Bus } from '../bus.ts';
import { BusUnavailable, WriteConflict } from '../errors.ts';
import { createAttendance } from './attendance.ts';
import {
  bind,
  BUCKET,
  CHUNK_PREFIX,
  hasCode,
  META_PREFIX,
  nameOf,
  OBJECT_STREAM,
  objectNames,
  subjectsOf,
  type Stores,
} from './buckets.ts';
import { createJournal } from './journal.ts';
import type { Link } from './link.ts';
import type { NatsOptions } from './options.ts';
import { keepUp } from './upkeep.ts';

/** A chunk is read back in base64, which must fit the server's default limit of 1 MiB. */
const CHUNK_BYTES = 512 * 1024;

/**
 * The client library reads an object through a consumer. The right to create one lets its holder have stored
 * messages delivered to any subject, so chunks are fetched one by one instead.
 */
async function readObject({ manager, objects }: Stores, name: string): Promise<Uint8Array | undefined> {
  const info = await objects.info(name);
  if (!info || info.deleted || !/^\w+$/.test(info.nuid)) return undefined;
  const chunks: Uint8Array[] = [];
  for (let seq = 1; chunks.length < info.chunks;) {
    const query = { seq, next_by_subj: CHUNK_PREFIX + info.nuid };
    const chunk = await manager.streams.getMessage(OBJECT_STREAM, query);
    if (!chunk) return undefined;
    chunks.push(chunk.data);
    seq = chunk.seq + 1;
  }
  return Buffer.concat(chunks);
}

/** The library's own delete leaves a marker for each object, and those would pile up for ever. */
async function deleteObject(stores: Stores, name: string): Promise<void> {
  const info = await stores.objects.info(name);
  const meta = [...(await subjectsOf(stores, META_PREFIX)).keys()].find((subject) => nameOf(subject) === name);
  if (!info || !meta) return;
  for (const filter of [meta, CHUNK_PREFIX + info.nuid]) await stores.manager.streams.purge(OBJECT_STREAM, { filter });
}

export function createStores(
  link: Link,
  { keepsStores, replicas = 1, log }: NatsOptions,
): Pick<Bus, 'values' | 'objects' | 'attendance' | 'journal' | 'notice'> {
  const bound = new WeakMap<NatsConnection, Promise<Stores>>();
  const created = new WeakSet<Stores>();

  async function storesFor(subject: string): Promise<Stores> {
    const { connection } = link;
    if (!connection) throw new BusUnavailable(subject);
    const stores = bound.get(connection) ?? bind(connection, replicas);
    bound.set(connection, stores);
    return stores;
  }

  /** A bucket that does not exist holds nothing. */
  async function read<Result>(subject: string, work: (stores: Stores) => Promise<Result>): Promise<Result | undefined> {
    return work(await storesFor(subject)).catch((error: unknown) => {
      if (hasCode(error, JetStreamApiCodes.StreamNotFound)) return undefined;
      throw error;
    });
  }

  async function write<Result>(subject: string, work: (stores: Stores) => Promise<Result>): Promise<Result> {
    const stores = await storesFor(subject);
    if (!created.has(stores)) await stores.create();
    created.add(stores);
    return work(stores).catch((error: unknown) => {
      if (hasCode(error, JetStreamApiCodes.StreamWrongLastSequence)) throw new WriteConflict(subject, { cause: error });
      // Someone may have deleted the bucket.
      created.delete(stores);
      throw error;
    });
  }

  return {
    notice: keepsStores ? keepUp(link, (work) => read(BUCKET, work), replicas, log) : undefined,
    attendance: createAttendance(() => storesFor(BUCKET)),
    journal: createJournal(storesFor, replicas),
    values: {
      get: (key) =>
        read(key, async ({ values }) => {
          const entry = await values.get(key);
          return entry ? { value: entry.string(), revision: entry.revision } : undefined;
        }),
      put: (key, value, revision) => write(key, ({ values }) => values.put(key, value, { previousSeq: revision })),
    },
    objects: {
      get: (name) => read(name, (stores) => readObject(stores, name)),
      put: (name, bytes) =>
        write(name, async ({ connection, objects }) => {
          const max_chunk_size = Math.min(CHUNK_BYTES, Math.floor((connection.info?.max_payload ?? Infinity) / 2));
          await objects.putBlob({ name, options: { max_chunk_size } }, bytes);
        }),
      delete: (name) => read(name, (stores) => deleteObject(stores, name)),
      list: async () => (await read(BUCKET, objectNames)) ?? [],
    },
  };
}
