import { messageOf } from '@usher/basics';
import type { Json } from '@usher/json';
import type { ServiceContext } from '@usher/service';
import { unpackSnapshot, type PackedSnapshot, type Snapshot } from '../snapshot.ts';

/** What a service makes of a snapshot. */
export interface Compiler<Compiled> {
  /** A rejection refuses the snapshot, and its message is the reason. The result may never go live. */
  compile(snapshot: Snapshot): Compiled | Promise<Compiled>;
  /** Called once a version is neither live nor in use. */
  dispose?(compiled: Compiled): void | Promise<void>;
  /** Called when a version goes live here, before any request sees it. */
  activated?(compiled: Compiled, snapshot: Snapshot): void;
  /** With `tries-candidates`: called when a candidate has loaded, is replaced or is gone. */
  candidateChanged?(candidate: CandidateVersion<Compiled> | undefined): void;
  /** Anything that the console should know. It travels with the member's metrics. */
  details?(): Json;
}

export interface Version<Compiled> {
  /** For the `usher-config-version` header, and for every call that the request makes on the bus. */
  readonly version: string;
  readonly compiled: Compiled;
  /** Keeps this version, here and in dispatchers and sandboxes, until the result is called. For requests that wait. */
  pin(): () => void;
}

export interface CandidateVersion<Compiled> extends Version<Compiled> {
  /** Stays the same while only the cluster's part of the candidate changes. */
  readonly trial: string;
  /** The live version to compare it with. */
  readonly beside: string;
}

export interface LoadedVersion<Compiled> extends Version<Compiled> {
  readonly snapshot: PackedSnapshot;
  pins: number;
  /** Whether an entry has ever named it. Being prepared is not enough, since that step can be replayed. */
  trusted: boolean;
}

export interface Versions<Compiled> {
  get(version: string): LoadedVersion<Compiled> | undefined;
  /** Fetches, verifies and compiles, once however many ask. A failure is not remembered. */
  load(version: string, saved?: PackedSnapshot): Promise<LoadedVersion<Compiled>>;
  all(): LoadedVersion<Compiled>[];
  pinned(): string[];
  /** Disposes of whatever is neither pinned nor named. */
  sweep(keep: ReadonlySet<string | undefined>): Promise<void>;
  close(): Promise<void>;
}

export function createVersions<Compiled>(
  { bus, log }: ServiceContext,
  compiler: Compiler<Compiled>,
  withModules: boolean,
): Versions<Compiled> {
  const loaded = new Map<string, LoadedVersion<Compiled>>();
  const loading = new Map<string, Promise<LoadedVersion<Compiled>>>();

  /** A swap seldom changes every module, so most are here already. */
  async function read(digest: string): Promise<Uint8Array | undefined> {
    const holder = [...loaded.values()].find(({ snapshot }) => snapshot.modules.has(digest));
    return holder?.snapshot.modules.get(digest) ?? bus.objects.get(digest);
  }

  async function build(version: string, saved?: PackedSnapshot): Promise<LoadedVersion<Compiled>> {
    const snapshot = saved ?? (await unpackSnapshot(version, read, { withModules }));
    const self: LoadedVersion<Compiled> = {
      version,
      snapshot,
      compiled: await compiler.compile(snapshot),
      pins: 0,
      trusted: false,
      pin() {
        self.pins++;
        return () => void self.pins--;
      },
    };
    loaded.set(version, self);
    return self;
  }

  async function dispose({ version, compiled }: LoadedVersion<Compiled>): Promise<void> {
    loaded.delete(version);
    try {
      await compiler.dispose?.(compiled);
    } catch (error) {
      log.warn({ version, error: messageOf(error) }, 'could not release a version');
    }
  }

  return {
    get: (version) => loaded.get(version),
    async load(version, saved) {
      const known = loaded.get(version) ?? loading.get(version);
      if (known) return known;
      const building = build(version, saved).finally(() => loading.delete(version));
      loading.set(version, building);
      return building;
    },
    all: () => [...loaded.values()],
    pinned: () => [...loaded.values()].filter(({ pins }) => pins > 0).map(({ version }) => version),
    async sweep(keep) {
      await Promise.all([...loaded.values()].filter(({ version, pins }) => !pins && !keep.has(version)).map(dispose));
    },
    async close() {
      await Promise.allSettled(loading.values());
      await Promise.all([...loaded.values()].map(dispose));
    },
  };
}
