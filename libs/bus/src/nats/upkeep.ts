import { messageOf } from '@usher/basics';
import type { BusLog } from '../bus.ts';
import {
  CHUNK_PREFIX,
  OBJECT_STREAM,
  objectNames,
  subjectsOf,
  TIMEOUT_MS,
  VALUE_STREAM,
  type Stores,
} from './buckets.ts';
import type { Link } from './link.ts';

/** Adds copies up to `replicas`, and never takes one away. Says what is still amiss. */
async function grow({ manager }: Stores, stream: string, replicas: number, log?: BusLog): Promise<string | undefined> {
  const { config, cluster } = await manager.streams.info(stream);
  if (config.num_replicas < replicas) {
    try {
      await manager.streams.update(stream, { num_replicas: replicas });
    } catch (error) {
      return `the stream ${stream} cannot grow from ${config.num_replicas} to ${replicas} replicas: ${messageOf(error)}`;
    }
    log?.info({ stream, replicas }, 'added replicas to a store');
    return undefined;
  }
  if (config.num_replicas > 1 || !cluster?.name) return undefined;
  return `the stream ${stream} has one copy on a NATS cluster, so losing that server stops swaps; set --nats-replicas 3`;
}

/**
 * An upload that was cut off leaves chunks that no object names. One in progress looks the same, so they are purged
 * only if they have not grown since `suspects`, the result of the last call.
 */
async function sweep(stores: Stores, suspects: ReadonlyMap<string, number>): Promise<Map<string, number>> {
  const chunks = await subjectsOf(stores, CHUNK_PREFIX);
  const names = await objectNames(stores);
  if (chunks.size === names.length) return new Map();
  for (const name of names) chunks.delete(CHUNK_PREFIX + (await stores.objects.info(name))?.nuid);
  for (const [filter, count] of chunks) {
    if (suspects.get(filter) === count) await stores.manager.streams.purge(OBJECT_STREAM, { filter });
  }
  return chunks;
}

/** Looks after the stores whenever `link` is connected. The result says what an operator should know of them. */
export function keepUp(
  link: Link,
  withStores: (work: (stores: Stores) => Promise<void>) => Promise<unknown>,
  replicas: number,
  log: BusLog | undefined,
): () => string | undefined {
  let notice: string | undefined;
  let suspects = new Map<string, number>();
  let timer: NodeJS.Timeout | undefined;

  async function round(): Promise<void> {
    const { connection } = link;
    // Whatever fails here fails the watcher's own reads too, which report it.
    await withStores(async (stores) => {
      const amiss = await Promise.all(
        [VALUE_STREAM, OBJECT_STREAM].map((stream) => grow(stores, stream, replicas, log)),
      );
      notice = amiss.find(Boolean);
      suspects = await sweep(stores, suspects);
    }).catch(() => undefined);
    // A live upload waits no longer than this for one chunk.
    if (link.connection === connection) timer = setTimeout(() => void round(), TIMEOUT_MS).unref();
  }

  link.onChange((connected) => {
    clearTimeout(timer);
    suspects = new Map();
    if (connected) void round();
  });
  return () => notice;
}
