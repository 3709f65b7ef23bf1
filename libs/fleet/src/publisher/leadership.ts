import type { ServiceContext } from '@usher/service';
import { liveFiles, type Entry } from '../entry.ts';
import type { Heartbeat } from '../messages.ts';
import type { Roster } from '../roster.ts';
import { LISTEN_MS, SILENCE_MS } from '../timing.ts';
import { hasTrait } from '../traits.ts';
import { createLease, type Lease } from './lease.ts';

/** A watcher's place among the watchers, and how much of the fleet it can have heard. */
export class Leadership {
  /** While `taking-over` it has the lease, but has yet to deal with its files, and so vouches for no entry. */
  state: 'standby' | 'taking-over' | 'leading' = 'standby';
  connectedAt = performance.now();
  /** Whether the fleet has never had an entry, as far as this connection has shown. */
  isFirst = false;

  readonly #context: ServiceContext;
  readonly #roster: Roster;
  readonly #lease: Lease;
  readonly #serveAsLeader: () => () => Promise<void>;
  #stopServing: (() => Promise<void>) | undefined;
  #hasKnownLeader = false;
  #stopped = false;

  /** `serveAsLeader` joins the calls that only a leader answers, and returns the way to leave them. */
  constructor(context: ServiceContext, roster: Roster, serveAsLeader: () => () => Promise<void>) {
    this.#context = context;
    this.#roster = roster;
    this.#lease = createLease(context.bus, context.instance);
    this.#serveAsLeader = serveAsLeader;
  }

  get hasLease(): boolean {
    return this.state !== 'standby';
  }

  /** Members may know more than the store, so a watcher that has just connected listens before it takes over. */
  get hasListened(): boolean {
    return this.#context.embedded || performance.now() - this.connectedAt >= LISTEN_MS;
  }

  /** From when the roster is sure to name everyone with a lease. Before the first entry, nobody has one. */
  get rosterCompleteAt(): number {
    return this.isFirst || this.#context.embedded ? 0 : this.connectedAt + SILENCE_MS;
  }

  get leadersFiles(): string | undefined {
    return this.#otherWatchers().find(({ leader }) => leader)?.version;
  }

  wasStandby(entry: Entry): boolean {
    const hasLiveFiles = ({ version }: Heartbeat): boolean => version === entry.version || version === liveFiles(entry);
    return this.#hasKnownLeader || this.#otherWatchers().some(hasLiveFiles);
  }

  hear({ leader, instance }: Heartbeat): void {
    if (leader && instance !== this.#context.instance) this.#hasKnownLeader = true;
  }

  reconnected(): void {
    this.connectedAt = performance.now();
    this.isFirst = false;
    if (this.hasLease) this.state = 'taking-over';
  }

  /** Renews the lease, or takes it if nobody else does. With `seize`, it takes it even then. */
  async claim(seize = false): Promise<void> {
    try {
      await this.#lease.tick(seize);
    } finally {
      if (!this.#stopped && this.#lease.held !== this.hasLease) this.#change();
    }
  }

  /** Takes no more of a leader's calls. `release` follows when the last swap has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#stopServing?.();
  }

  release(): Promise<void> {
    return this.#lease.release();
  }

  #change(): void {
    const { log } = this.#context;
    this.state = this.#lease.held ? 'taking-over' : 'standby';
    if (this.hasLease) log.info('took the lease');
    else log.warn('lost the lease');
    void this.#stopServing?.();
    this.#stopServing = this.hasLease ? this.#serveAsLeader() : undefined;
  }

  #otherWatchers(): Heartbeat[] {
    return this.#roster
      .alive()
      .filter((each) => hasTrait(each, 'publishes') && each.instance !== this.#context.instance);
  }
}
