import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import { IGNORE_FILE, isManifestName, readSources, type SourceFiles, type Sources } from '@usher/sources';
import type { ModuleSettings } from '@usher/wasm';
import type { Logger } from 'pino';
import { createDirectoryEvents, type DirectoryEvents } from './directory-events.ts';
import { isAtomic, QUIET_MS, REMOVAL_QUIET_MS, removesSomething, stampFiles, stampsOf, type Stamps } from './edits.ts';
import { createLoader, type Load, type Loader } from './load.ts';

/** For what sends no event: network file systems, a link's target, a directory that was replaced. */
const POLL_MS = 2000;
/** A large repository is polled less often, since each poll asks for every file's stamp. */
const POLL_MS_PER_FILE = 1.5;
const MAX_POLL_MS = 8000;

/** An edit that may not be finished. */
interface Pending {
  readonly fingerprint: string;
  readonly since: number;
  load?: Load | undefined;
}

/** Turns edits of the files into loads, and leaves out those of half-written files. */
export class FileSource {
  readonly #sources: Sources;
  readonly #log: Logger;
  readonly #onLoad: (load: Load) => void;
  readonly #loader: Loader;
  readonly #events: DirectoryEvents;
  /** The files as they were last loaded, valid or not. */
  #seen: { fingerprint: string; stamps: Stamps } | undefined;
  #lastRead: SourceFiles | undefined;
  /** Of the files that were last read. */
  #names = new Set<string>();
  #lastGood: Load | undefined;
  #moduleFiles: readonly string[] = [];
  #pending: Pending | undefined;
  #written = new Set<string>();
  #watched = '';
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #again = false;
  #state: 'starting' | 'watching' | 'stopped' = 'starting';

  constructor(sources: Sources & ModuleSettings, log: Logger, onLoad: (load: Load) => void) {
    this.#sources = sources;
    this.#loader = createLoader(sources);
    this.#log = log;
    this.#onLoad = onLoad;
    this.#events = createDirectoryEvents(
      (written) => {
        // A neighbour that is written to, such as a log, is none of the watcher's business.
        if (written && !this.#names.has(written) && !isManifestName(written) && written !== IGNORE_FILE) return;
        if (written) this.#written.add(written);
        this.#wake();
      },
      (error) => log.warn({ error: messageOf(error) }, 'cannot watch for edits, so they are found by polling'),
    );
  }

  /** Resolves to the first load. Only later ones go to `onLoad`. */
  async start(): Promise<Load> {
    let files = await this.#read();
    let stamps = stampsOf(files);
    // With nothing to compare, the one sign of an edit under way is a file that was emptied a moment ago.
    const emptiedAt = Math.max(...[...stamps.values()].map((stamp) => (stamp?.size === 0 ? stamp.modifiedAt : 0)));
    const remainingMs = Math.min(emptiedAt + REMOVAL_QUIET_MS - Date.now(), REMOVAL_QUIET_MS);
    if (remainingMs > 0) {
      await sleep(remainingMs);
      files = await this.#read();
      stamps = stampsOf(files);
    }
    const load = await this.#load(files);
    if (!load) return this.start();
    this.#remember(files, stamps, load);
    if (load.content) await this.#watch(files);
    return load;
  }

  /** Begins to report edits, including any made since `start`. */
  follow(): void {
    if (this.#state === 'starting') this.#state = 'watching';
    this.#wake();
  }

  async stop(): Promise<void> {
    this.#state = 'stopped';
    clearTimeout(this.#timer);
    await this.#events.close();
    await this.#running;
  }

  async #read(): Promise<SourceFiles> {
    return (this.#lastRead = await readSources(this.#sources, this.#lastRead));
  }

  #wake(): void {
    this.#again = true;
    if (this.#state === 'watching') this.#running ??= this.#run();
  }

  async #run(): Promise<void> {
    let waitMs = POLL_MS;
    clearTimeout(this.#timer);
    while (this.#again && this.#state === 'watching') {
      this.#again = false;
      const startedAt = performance.now();
      waitMs = await this.#check().catch((error: unknown) => {
        this.#log.error({ error: messageOf(error) }, 'could not check the files');
        return POLL_MS;
      });
      const tookMs = performance.now() - startedAt;
      // Neighbours that come and go must not keep the watcher looking at the files.
      if (this.#again && waitMs > 0) await sleep(Math.min(10 * tookMs, Math.max(50, tookMs)));
    }
    if (this.#state === 'watching') this.#timer = setTimeout(() => this.#wake(), waitMs || POLL_MS);
    this.#running = undefined;
  }

  /** Resolves to how long to wait before looking again, or to 0 after a load. */
  async #check(): Promise<number> {
    const files = await this.#read();
    const stamps = stampsOf(files);
    await this.#watch(files);
    this.#names = new Set([...files.paths, ...this.#moduleFiles].map((path) => basename(path)));
    this.#written = new Set([...this.#written].filter((name) => this.#names.has(name)));

    if (files.fingerprint === this.#seen?.fingerprint) {
      this.#seen = { fingerprint: files.fingerprint, stamps };
      if (await this.#loader.referencesChanged()) return this.#whenQuiet(files, stamps);
      this.#pending = undefined;
      this.#written.clear();
      return Math.min(Math.max(POLL_MS, POLL_MS_PER_FILE * files.paths.length), MAX_POLL_MS);
    }
    if (!this.#seen || !isAtomic(this.#seen.stamps, stamps, this.#written)) return this.#whenQuiet(files, stamps);
    const load = await this.#load(files);
    return load ? this.#accept(files, stamps, load) : 1;
  }

  async #whenQuiet(files: SourceFiles, stamps: Stamps): Promise<number> {
    // Times are part of it, since a writer that starts over passes through the same bytes again.
    const all = [...stamps.values(), ...(await stampFiles(this.#moduleFiles)).values()];
    const fingerprint = `${files.fingerprint} ${all.map((stamp) => stamp?.modifiedAt).join()}`;
    if (this.#pending?.fingerprint !== fingerprint) this.#pending = { fingerprint, since: performance.now() };
    const quietMs = performance.now() - this.#pending.since;
    if (quietMs < QUIET_MS) return QUIET_MS - quietMs + 1;

    const load = (this.#pending.load ??= await this.#load(files));
    if (!load) return 1;
    const [before, after] = [this.#lastGood?.content, load.content];
    const removes = before && after && removesSomething(before.configuration, after.configuration);
    if (removes && quietMs < REMOVAL_QUIET_MS) return REMOVAL_QUIET_MS - quietMs + 1;
    return this.#accept(files, stamps, load);
  }

  /** Undefined if the manifests changed while their modules were read, since the two might not belong together. */
  async #load(files: SourceFiles): Promise<Load | undefined> {
    const load = await this.#loader.load(files, this.#lastGood);
    // The loader has now seen any changed module, so files that return to their old bytes must still be loaded.
    this.#seen &&= { ...this.#seen, fingerprint: '' };
    if (!load.moduleFiles.length) return load;
    return (await this.#read()).fingerprint === files.fingerprint ? load : undefined;
  }

  #accept(files: SourceFiles, stamps: Stamps, load: Load): 0 {
    this.#remember(files, stamps, load);
    if (this.#state === 'watching') this.#onLoad(load);
    return 0;
  }

  #remember({ fingerprint }: SourceFiles, stamps: Stamps, load: Load): void {
    this.#seen = { fingerprint, stamps };
    if (load.content) this.#lastGood = load;
    this.#moduleFiles = load.moduleFiles;
    for (const path of load.moduleFiles) this.#names.add(basename(path));
    this.#pending = undefined;
    this.#written.clear();
  }

  /** A watch follows an inode, so a directory that was replaced needs a new one. */
  async #watch({ watchPaths }: SourceFiles): Promise<void> {
    const wanted = [...new Set([...watchPaths, ...this.#moduleFiles.map((file) => dirname(file))])];
    const inodes = await Promise.all(
      wanted.map((path) =>
        stat(path).then(
          ({ ino }) => ino,
          () => undefined,
        ),
      ),
    );
    const key = JSON.stringify([wanted, inodes]);
    if (key === this.#watched) return;
    this.#watched = key;
    await this.#events.watch(wanted.filter((_, index) => inodes[index] !== undefined));
  }
}
