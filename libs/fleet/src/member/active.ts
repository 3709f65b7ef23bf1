import { messageOf } from '@usher/basics';
import { shortVersion } from '../snapshot.ts';
import type { Follower } from './follower.ts';
import type { LoadedVersion, Versions } from './versions.ts';

export interface ActiveEvents<Compiled> {
  /** Called before any request sees the version. */
  activated(loaded: LoadedVersion<Compiled>): void;
  refused(version: string, error: unknown): void;
  /** A load has ended, well or not. */
  changed(): void;
}

/** The version that a member has in force, which it keeps in line with the entry. */
export class ActiveVersion<Compiled> {
  loaded: LoadedVersion<Compiled> | undefined;

  readonly #follower: Follower;
  readonly #versions: Versions<Compiled>;
  readonly #events: ActiveEvents<Compiled>;
  /** The live version whose load has begun. */
  #attempted: string | undefined;
  #failure: string | undefined;
  #closed = false;

  constructor(follower: Follower, versions: Versions<Compiled>, events: ActiveEvents<Compiled>) {
    this.#follower = follower;
    this.#versions = versions;
    this.#events = events;
  }

  /** While `loading` or `failed`, it may still have an earlier version. */
  get state(): 'live' | 'loading' | 'failed' {
    if (this.loaded && this.loaded.version === this.#follower.entry?.version) return 'live';
    return this.#failure ? 'failed' : 'loading';
  }

  /** Why the live version cannot be loaded. */
  get failure(): string | undefined {
    return this.state === 'failed' ? this.#failure : undefined;
  }

  /** Goes over to the entry's version: at once if it is prepared, else after a load. */
  follow(): void {
    const version = this.#follower.entry?.version;
    if (this.#closed || version === undefined || version === this.loaded?.version) return;
    const prepared = this.#versions.get(version);
    if (!prepared) return void (version === this.#attempted || this.#catchUp(version));
    prepared.trusted = true;
    this.loaded = prepared;
    this.#attempted = this.#failure = undefined;
    this.#events.activated(prepared);
  }

  /** Lets the next `follow` try a failed load again. */
  retry(): void {
    if (this.#failure) this.#attempted = undefined;
  }

  close(): void {
    this.#closed = true;
    this.loaded = undefined;
  }

  async #catchUp(version: string): Promise<void> {
    this.#attempted = version;
    try {
      await this.#versions.load(version);
    } catch (error) {
      if (version !== this.#follower.entry?.version) return;
      const failure = `cannot load version ${shortVersion(version)}: ${messageOf(error)}`;
      if (failure !== this.#failure) this.#events.refused(version, error);
      this.#failure = failure;
    }
    this.#events.changed();
  }
}
