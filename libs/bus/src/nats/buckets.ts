import { jetstream, JetStreamApiError, type JetStreamManager } from '@nats-io/jetstream';
import { Kvm, type KV } from '@nats-io/kv';
import { Objm, setSha256Backend, type ObjectStore as Bucket } from '@nats-io/obj';
import type { NatsConnection } from '@nats-io/transport-node';

export const BUCKET = 'usher';
export const VALUE_STREAM = `KV_${BUCKET}`;
export const OBJECT_STREAM = `OBJ_${BUCKET}`;
export const META_PREFIX = `$O.${BUCKET}.M.`;
export const CHUNK_PREFIX = `$O.${BUCKET}.C.`;
export const TIMEOUT_MS = 5000;

/** For an account that wants every stream to have a size. The values are a few keys of some kilobytes each. */
const MIB = 1024 * 1024;
const VALUE_BYTES = MIB;
const OBJECT_BYTES = 2048 * MIB;

/** JetStream's error codes. */
const MAX_BYTES_REQUIRED = 10113;
const NO_ROOM = [
  10002, // The account's resources
  10005, // No peer has room
  10023, // The cluster's resources
  10047, // The server's or the account's storage
  10122, // The account's limit for one stream
];

export interface Stores {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly values: KV;
  readonly objects: Bucket;
  /** Creates both buckets if they are missing. Only writers call it, so readers need no right to. */
  create(): Promise<unknown>;
}

export const hasCode = (error: unknown, ...codes: number[]): boolean =>
  error instanceof JetStreamApiError && codes.includes(error.code);

/** Unbounded if the account allows that. Otherwise `wanted`, halved until the account has room for it. */
async function createSized(
  wanted: number,
  create: (size: { max_bytes?: number }) => Promise<unknown>,
): Promise<unknown> {
  try {
    return await create({});
  } catch (error) {
    if (!hasCode(error, MAX_BYTES_REQUIRED)) throw error;
  }
  for (let size = wanted; ; size /= 2) {
    try {
      return await create({ max_bytes: size });
    } catch (error) {
      if (size <= MIB || !hasCode(error, ...NO_ROOM)) throw error;
    }
  }
}

export async function bind(connection: NatsConnection, replicas: number): Promise<Stores> {
  // The client's default, in JavaScript, would be a third of a watcher's work on an edit.
  setSha256Backend('native');
  const client = jetstream(connection, { timeout: TIMEOUT_MS, checkAPI: false } as object);
  // A direct get may be answered by a replica that lags, and the swap needs reads that see every write.
  const valueOptions = { allow_direct: false, history: 1, replicas };
  return {
    connection,
    manager: await client.jetstreamManager(false),
    values: await new Kvm(client).open(BUCKET, { ...valueOptions }),
    objects: await new Objm(client).open(BUCKET, false),
    async create() {
      await createSized(VALUE_BYTES, (size) => new Kvm(client).create(BUCKET, { ...valueOptions, ...size }));
      await createSized(OBJECT_BYTES, (size) => new Objm(client).create(BUCKET, { replicas, ...size }));
    },
  };
}

/** The subjects of the object store that begin with `prefix`, and how many messages each has. */
export async function subjectsOf({ manager }: Stores, prefix: string): Promise<Map<string, number>> {
  const { state } = await manager.streams.info(OBJECT_STREAM, { subjects_filter: `${prefix}>` });
  return new Map(Object.entries(state.subjects ?? {}));
}

export const nameOf = (meta: string): string => Buffer.from(meta.slice(META_PREFIX.length), 'base64url').toString();

export async function objectNames(stores: Stores): Promise<string[]> {
  return [...(await subjectsOf(stores, META_PREFIX)).keys()].map(nameOf);
}
