import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import { readSources, type SourceFiles, type Sources } from '@usher/sources';
import type { ModuleSettings } from '@usher/wasm';
import type { Logger } from 'pino';
import { isAtomic, QUIET_MS, REMOVAL_QUIET_MS, removesSomething, stampFiles, stampsOf, type Stamps } from './edits.ts';
import { createFileEvents, type FileEvents } from './file-events.ts';
import { createLoader, type Load, type Loader } from './load.ts';
import { createPoller, type Outcome, type Poller } from './poller.ts';
import { revisionOf } from './revision.ts';

/** For what sends no event: network file systems, a link's target, a directory that was replaced. */
const POLL_MS = 2000;
/** A large repository is polled less often, since each poll asks for every file's stamp. */
const POLL_MS_PER_FILE = 1.5;
const MAX_POLL_MS = 8000;

const AGAIN: Outcome = { waitMs: 1 };

/** The files at one moment. */
interface Reading {
  readonly files: SourceFiles;
  readonly stamps: Stamps;
  readonly revision: string | undefined;
}

/** An edit that may not be finished. */
interface Pending {
  readonly fingerprint: string;
  readonly since: number;
  load?: Load | undefined;
}

export interface FileListener {
  onLoad(load: Load): void;
  /** The revision of the last valid files. It comes before their load, and again while they stay as they are. */
  onRevision(revision: string | undefined): void;
}

/** Turns edits of the files into loads, and leaves out those of half-written files. */
export class FileSource {
  readonly #sources: Sources & { revision?: string | undefined };
  readonly #listener: FileListener;
  readonly #loader: Loader;
  readonly #events: FileEvents;
  readonly #poller: Poller;
  /** The files as they were last loaded, valid or not. */
  #seen: { fingerprint: string; stamps: Stamps; load: Load } | undefined;
  #lastRead: SourceFiles | undefined;
  #lastGood: Load | undefined;
  #pending: Pending | undefined;
  #stopped = false;

  constructor(sources: Sources & ModuleSettings & { revision?: string }, log: Logger, listener: FileListener) {
    this.#sources = sources;
    this.#listener = listener;
    this.#loader = createLoader(sources);
    this.#poller = createPoller(() =>
      this.#check().catch((error: unknown) => {
        log.error({ error: messageOf(error) }, 'could not check the files');
        return { waitMs: POLL_MS };
      }),
    );
    this.#events = createFileEvents(this.#poller.wake, (error) =>
      log.warn({ error: messageOf(error) }, 'cannot watch for edits, so they are found by polling'),
    );
  }

  /** Resolves to the first load. Only later ones go to `onLoad`. */
  async start(): Promise<Load> {
    let reading = await this.#read();
    // With nothing to compare, the one sign of an edit under way is a file that was emptied a moment ago.
    const emptiedAt = Math.max(...[...reading.stamps.values()].map((each) => (each?.size === 0 ? each.modifiedAt : 0)));
    const remainingMs = Math.min(emptiedAt + REMOVAL_QUIET_MS - Date.now(), REMOVAL_QUIET_MS);
    if (remainingMs > 0) {
      await sleep(remainingMs);
      reading = await this.#read();
    }
    const load = await this.#load(reading);
    if (!load) return this.start();
    this.#remember(reading, load);
    if (load.content) await this.#events.follow(reading.files, load.moduleFiles);
    return load;
  }

  /** Begins to report edits, including any made since `start`. */
  follow(): void {
    this.#poller.start();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#poller.stop(), this.#events.close()]);
  }

  /** Git moves HEAD after it has written the files, so a revision that is read first is never ahead of them. */
  async #read(): Promise<Reading> {
    const revision = this.#sources.revision ?? (await revisionOf(this.#sources));
    const files = (this.#lastRead = await readSources(this.#sources, this.#lastRead));
    return { files, stamps: stampsOf(files), revision };
  }

  async #check(): Promise<Outcome> {
    const reading = await this.#read();
    const [{ files, stamps }, seen] = [reading, this.#seen];
    await this.#events.follow(files, seen?.load.moduleFiles ?? []);

    if (files.fingerprint === seen?.fingerprint) {
      seen.stamps = stamps;
      if (await this.#loader.referencesChanged()) return this.#whenQuiet(reading);
      this.#remember(reading, seen.load);
      return { waitMs: Math.min(Math.max(POLL_MS, POLL_MS_PER_FILE * files.paths.length), MAX_POLL_MS) };
    }
    if (!seen || !isAtomic(seen.stamps, stamps, this.#events.written)) return this.#whenQuiet(reading);
    const load = await this.#load(reading);
    return load ? this.#accept(reading, load) : AGAIN;
  }

  async #whenQuiet(reading: Reading): Promise<Outcome> {
    // Times are part of it, since a writer that starts over passes through the same bytes again.
    const all = [...reading.stamps.values(), ...(await stampFiles(this.#seen?.load.moduleFiles ?? [])).values()];
    const fingerprint = `${reading.files.fingerprint} ${all.map((stamp) => stamp?.modifiedAt).join()}`;
    if (this.#pending?.fingerprint !== fingerprint) this.#pending = { fingerprint, since: performance.now() };
    const quietMs = performance.now() - this.#pending.since;
    if (quietMs < QUIET_MS) return { waitMs: QUIET_MS - quietMs + 1 };

    const load = (this.#pending.load ??= await this.#load(reading));
    if (!load) return AGAIN;
    const [before, after] = [this.#lastGood?.content, load.content];
    const removes = before && after && removesSomething(before.configuration, after.configuration);
    if (removes && quietMs < REMOVAL_QUIET_MS) return { waitMs: REMOVAL_QUIET_MS - quietMs + 1 };
    return this.#accept(reading, load);
  }

  /** Undefined if the manifests changed while their modules were read, since the two might not belong together. */
  async #load({ files }: Reading): Promise<Load | undefined> {
    const load = await this.#loader.load(files, this.#lastGood);
    // The loader has now seen any changed module, so files that return to their old bytes must still be loaded.
    if (this.#seen) this.#seen.fingerprint = '';
    if (!load.moduleFiles.length) return load;
    return (await this.#read()).files.fingerprint === files.fingerprint ? load : undefined;
  }

  async #accept(reading: Reading, load: Load): Promise<Outcome> {
    this.#remember(reading, load);
    if (!this.#stopped) this.#listener.onLoad(load);
    await this.#events.follow(reading.files, load.moduleFiles);
    return { waitMs: POLL_MS, found: true };
  }

  #remember({ files, stamps, revision }: Reading, load: Load): void {
    this.#seen = { fingerprint: files.fingerprint, stamps, load };
    this.#pending = undefined;
    this.#events.written.clear();
    if (!load.content) return;
    this.#lastGood = load;
    this.#listener.onRevision(revision);
  }
}
