import type { ServiceContext } from '@usher/service';
import { ENTRY_KEY, isNewer, openEntry, readEntry, type Entry, type KnownEntry } from '../entry.ts';
import { storedVersions } from '../reports/naming.ts';
import { seal, type Keys, type Sealed } from '../signing.ts';
import { digestOf, isDigest, shortVersion, unpackSnapshot, type PackedSnapshot } from '../snapshot.ts';
import type { StateDir } from '../state-dir.ts';
import type { SavedState } from '../state-files.ts';
import { after, type EntryContent } from './history.ts';

class NotStored extends Error {}

/** A watcher's view of the two stores. It remembers enough to fill them again after NATS has lost them. */
export class Ledger {
  /** The latest entry known from any source, which the store may lack. */
  entry: KnownEntry | undefined;
  /** Whether the store holds that very entry. */
  inStore = false;
  /** Whether the last `live` found a part of the snapshot missing or damaged, in a store that answered. */
  liveIsLost = false;

  readonly #context: ServiceContext;
  readonly #keys: Keys;
  readonly #stateDir: StateDir | undefined;
  /** The modules that each stored version names. */
  readonly #modules = new Map<string, readonly string[]>();
  #revision = 0;
  #live: PackedSnapshot | undefined;
  #candidate: PackedSnapshot | undefined;

  constructor(context: ServiceContext, keys: Keys, stateDir: StateDir | undefined) {
    this.#context = context;
    this.#keys = keys;
    this.#stateDir = stateDir;
  }

  async loadSaved(): Promise<SavedState | undefined> {
    return this.#stateDir?.load();
  }

  adopt({ entry, snapshot }: SavedState): void {
    this.learn(entry.sealed);
    this.#live = snapshot;
  }

  async close(): Promise<void> {
    await this.#stateDir?.idle();
  }

  /** Resolves to whether the store holds nothing at all. */
  async read(): Promise<boolean> {
    const { entry, revision } = await readEntry(this.#context.bus, this.#keys, this.entry);
    if (entry && isNewer(entry, this.entry)) this.entry = entry;
    this.inStore = entry !== undefined && entry.sealed.payload === this.entry?.sealed.payload;
    this.#revision = revision;
    return revision === 0;
  }

  /** Takes an entry that a member has kept, if it is the latest. */
  learn(sealed: Sealed<Entry>): void {
    const entry = openEntry(this.#keys, sealed);
    if (!isNewer(entry, this.entry)) return;
    this.entry = entry;
    this.inStore = false;
  }

  /** Rejects if anyone else has written since the last read. */
  async write(content: EntryContent, files: string | undefined): Promise<KnownEntry> {
    const { id, instance, bus } = this.#context;
    const { version, sequence, committing, history, superseded, refusal, candidate } = content;
    const [serial, watcher] = [after(this.entry?.serial), { id, instance, files }];
    const entry: Entry = { version, sequence, serial, committing, history, superseded, refusal, candidate, watcher };
    const sealed = seal(this.#keys, 'entry', entry);
    this.#revision = await bus.values.put(ENTRY_KEY, JSON.stringify(sealed), this.#revision);
    this.inStore = true;
    return (this.entry = { ...entry, sealed });
  }

  /** The live snapshot, if it can be had. */
  async live(held: PackedSnapshot | undefined): Promise<PackedSnapshot | undefined> {
    this.liveIsLost = false;
    try {
      return this.entry && (await this.snapshot(this.entry.version, held));
    } catch (error) {
      this.liveIsLost = error instanceof NotStored;
      return undefined;
    }
  }

  /** The candidate's snapshot. Undefined if there is none, or it is lost. */
  async candidate(held?: PackedSnapshot): Promise<PackedSnapshot | undefined> {
    const version = this.entry?.candidate?.version;
    try {
      return (this.#candidate = version ? await this.snapshot(version, held) : undefined);
    } catch (error) {
      if (error instanceof NotStored) return undefined;
      throw error;
    }
  }

  /** From one of `others` if it is there, else from the store. */
  async snapshot(version: string, ...others: (PackedSnapshot | undefined)[]): Promise<PackedSnapshot> {
    const held = [this.#live, this.#candidate, ...others];
    const read = async (digest: string): Promise<Uint8Array> => {
      const holder = held.find((each) => each?.modules.has(digest));
      const bytes = holder?.modules.get(digest) ?? (await this.#context.bus.objects.get(digest));
      if (bytes && digestOf(bytes) === digest) return bytes;
      throw new NotStored(`${digest === version ? 'snapshot' : 'module'} ${shortVersion(digest)} is not stored`);
    };
    const snapshot =
      held.find((each) => each?.version === version) ?? (await unpackSnapshot(version, read, { withModules: true }));
    if (version !== this.entry?.version) return snapshot;
    this.#live = snapshot;
    this.#stateDir?.save(this.entry, snapshot);
    return snapshot;
  }

  /** Stores the document last, so that it never names a missing module. `again` replaces what is there. */
  async store({ version, document, modules, moduleDigests }: PackedSnapshot, again = false): Promise<void> {
    const { objects } = this.#context.bus;
    const present = new Set(again ? [] : await objects.list());
    for (const [digest, bytes] of modules) if (!present.has(digest)) await objects.put(digest, bytes);
    if (!present.has(version)) await objects.put(version, document);
    this.#modules.set(version, moduleDigests);
  }

  /** Deletes every snapshot and module that neither the history nor the candidate needs. */
  async prune(): Promise<void> {
    const { objects } = this.#context.bus;
    const stored = await objects.list();
    const versions = [...new Set(storedVersions(this.entry))].filter((each) => stored.includes(each));
    for (const version of this.#modules.keys()) if (!versions.includes(version)) this.#modules.delete(version);
    for (const version of versions.filter((each) => !this.#modules.has(each))) {
      const snapshot = await unpackSnapshot(version, objects.get, { withModules: false });
      this.#modules.set(version, snapshot.moduleDigests);
    }
    const needed = new Set([...versions, ...[...this.#modules.values()].flat()]);
    for (const name of stored) if (isDigest(name) && !needed.has(name)) await objects.delete(name);
  }
}
