import { createHash } from 'node:crypto';
import { createPause } from '@usher/basics';
import { parseJson, type Json } from '@usher/json';
import { readConfiguration, writeConfiguration, type StoredConfiguration } from '@usher/dialects';
import { withTier, type ApiTier, type Configuration } from '@usher/manifests';
import { snapshotBytes } from './snapshot-bytes.ts';

/** Everything that decides an answer. It never changes, and holds no credentials. */
export interface Snapshot {
  readonly format: number;
  /** `sha256:<hex>` of the snapshot's document, which names each module by its own digest. */
  readonly version: string;
  readonly configuration: Configuration;
  /** Wasm modules by `sha256:<hex>`. Only sandboxes and watchers fetch them: for other roles this is empty. */
  readonly modules: ReadonlyMap<string, Uint8Array>;
}

/** A snapshot with the bytes that are stored for it. */
export interface PackedSnapshot extends Snapshot {
  readonly document: Uint8Array;
  readonly moduleDigests: readonly string[];
}

type SnapshotDocument = StoredConfiguration & { modules: string[] };
type Content = Pick<PackedSnapshot, 'format' | 'configuration' | 'moduleDigests'>;

/** Gives a stored object by its digest. */
export type ObjectReader = (digest: string) => Promise<Uint8Array | undefined>;

/** The in-memory bus hands every service the same bytes, which need be neither hashed nor parsed again. */
const digests = new WeakMap<Uint8Array, string>();
const configurations = new WeakMap<Uint8Array, WeakRef<PackedSnapshot>>();

export function digestOf(bytes: Uint8Array): string {
  const digest = digests.get(bytes) ?? `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  digests.set(bytes, digest);
  return digest;
}

export function isDigest(text: unknown): text is string {
  return typeof text === 'string' && /^sha256:[0-9a-f]{64}$/.test(text);
}

/** The first twelve digits, as people read and type a version. */
export function shortVersion(version: string): string {
  return version.replace(/^sha256:/, '').slice(0, 12);
}

export function packSnapshot(configuration: Configuration, modules: Snapshot['modules'] = new Map()): PackedSnapshot {
  const moduleDigests = [...modules.keys()].sort();
  const content: SnapshotDocument = { ...writeConfiguration(configuration), modules: moduleDigests };
  const document = snapshotBytes(content as unknown as Json);
  const version = digestOf(document);
  const packed = { format: content.format, version, configuration, modules, document, moduleDigests };
  configurations.set(document, new WeakRef(packed));
  return packed;
}

export function withApiTier({ configuration, modules }: Snapshot, api: ApiTier): PackedSnapshot {
  return packSnapshot(withTier(configuration, api), modules);
}

/** The version of the files alone, for a snapshot that also holds a cluster's policies or parameters. */
export function baseVersionOf({ configuration, modules }: Snapshot): string | undefined {
  const { parameters, ...files } = configuration;
  if (!parameters && files.api?.state !== 'loaded') return undefined;
  return packSnapshot(withTier(files, files.api && { state: 'unloaded' }), modules).version;
}

async function readVerified(read: ObjectReader, what: string, digest: string): Promise<Uint8Array> {
  const bytes = await read(digest);
  if (!bytes) throw new Error(`${what} ${shortVersion(digest)} is not stored`);
  if (digestOf(bytes) !== digest) throw new Error(`${what} ${shortVersion(digest)} does not match its digest`);
  return bytes;
}

async function decode(document: Uint8Array): Promise<Content> {
  const packed = configurations.get(document)?.deref();
  if (packed) return packed;
  const stored = parseJson(new TextDecoder().decode(document)) as unknown as SnapshotDocument;
  const configuration = await readConfiguration(stored, ['modules'], createPause());
  return { format: stored.format, configuration, moduleDigests: stored.modules };
}

/** Rejects unless every byte is what `version` promises, and this release knows all that is in it. */
export async function unpackSnapshot(
  version: string,
  read: ObjectReader,
  { withModules }: { withModules: boolean },
): Promise<PackedSnapshot> {
  const document = await readVerified(read, 'snapshot', version);
  const { format, configuration, moduleDigests } = await decode(document);
  const modules = new Map<string, Uint8Array>();
  for (const digest of withModules ? moduleDigests : []) {
    modules.set(digest, await readVerified(read, 'module', digest));
  }
  return { format, version, configuration, modules, document, moduleDigests };
}
