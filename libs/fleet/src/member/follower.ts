import { randomUUID } from 'node:crypto';
import { messageOf } from '@usher/basics';
import type { ServiceContext } from '@usher/service';
import { isNewer, openEntry, readEntry, type Entry, type KnownEntry } from '../entry.ts';
import type { Announcement, Condition } from '../messages.ts';
import type { Keys, Sealed } from '../signing.ts';
import { GIVE_UP_TICKS, LEASE_MS } from '../timing.ts';

/**
 * What one service knows of the live entry, and how far it may rely on that. The entry only ever moves forward.
 * Times are those of `performance.now()`.
 */
export class Follower {
  entry: KnownEntry | undefined;
  /** When the last successful read began: the entry was at most this old then. */
  confirmedAt = -Infinity;
  /** Reads are numbered as they begin, which orders them against requests better than a clock could. */
  lastReadBegun = 0;
  lastReadConfirmed = 0;
  /** Until then, no watcher commits without this member's confirmation. */
  leaseUntil = 0;
  /** Why the member has given up on the store for now, and goes by what it has. */
  stale: string | undefined;

  readonly #context: ServiceContext;
  readonly #keys: Keys;
  readonly #onChange: () => void;
  /** A signature shows who wrote an entry, not when. With no earlier one to compare, only a watcher can tell. */
  #challenge: string | undefined;
  #storeIsBehind = false;
  #unconfirmedTicks = 0;
  #lastError: string | undefined;
  #reading: Promise<void> | undefined;
  #connection = 0;

  constructor(context: ServiceContext, keys: Keys, onChange: () => void) {
    this.#context = context;
    this.#keys = keys;
    this.#onChange = onChange;
    this.#challenge = keys.trusted.length ? randomUUID() : undefined;
  }

  get condition(): Pick<Condition, 'stale' | 'remembered' | 'challenge'> {
    const remembered = this.#storeIsBehind ? this.entry?.sealed : undefined;
    return { stale: this.stale, remembered, challenge: this.#challenge };
  }

  /** Starts from the entry in a state directory. */
  restore(entry: KnownEntry, ageMs: number): void {
    this.#challenge = undefined;
    if (!isNewer(entry, this.entry)) return;
    this.entry = entry;
    this.confirmedAt = performance.now() - ageMs;
  }

  /** Takes the entry of a verified announcement, which spares a read. */
  hear(announcement: Announcement): void {
    if (announcement.step === 'attest' && announcement.challenge === this.#challenge) this.#challenge = undefined;
    if (announcement.step !== 'prepare' && announcement.entry && !this.#challenge) this.#learn(announcement.entry);
  }

  /** Call it once a tick, before `renew`. */
  tick(): void {
    if (++this.#unconfirmedTicks < GIVE_UP_TICKS) return;
    this.#giveUp(
      this.#context.bus.connected ? (this.#lastError ?? 'the store does not answer') : 'NATS is unreachable',
    );
  }

  /** The watcher may have missed heartbeats meanwhile, and the bus deserves a new chance. */
  reconnected(): void {
    this.#connection++;
    this.leaseUntil = 0;
    this.#reading = undefined;
    this.#tryAgain();
    this.#onChange();
  }

  /** Sends a heartbeat and then reads. In that order, a watcher knows of every lease before it is granted. */
  renew(beat: () => void): Promise<void> {
    const [sentAt, connection] = [performance.now(), this.#connection];
    beat();
    return this.#read((entry) => {
      if (entry.committing || connection !== this.#connection) return;
      this.leaseUntil = Math.max(this.leaseUntil, sentAt + LEASE_MS);
    });
  }

  /** Reads for waiting requests, one read at a time. A failure is retried by the next tick. */
  confirm(): Promise<void> {
    if (this.#lastError && this.#unconfirmedTicks) return Promise.resolve();
    return (this.#reading ??= this.#read());
  }

  async #read(onEntry?: (entry: Entry) => void): Promise<void> {
    const [number, startedAt, before] = [++this.lastReadBegun, performance.now(), this.entry];
    try {
      const { entry, problem } = await readEntry(this.#context.bus, this.#keys, before);
      this.#storeIsBehind = !entry || (before !== undefined && isNewer(before, entry));
      // These count as failed reads: a watcher usually mends them at once, and the fleet may have moved on.
      if (!entry || this.#storeIsBehind)
        throw new Error(problem ?? 'the store holds an older entry than one already seen');
      if (this.#challenge) throw new Error('no watcher has confirmed that the stored entry is not a replay');
      this.#confirmed(entry, number, startedAt);
      onEntry?.(entry);
    } catch (error) {
      this.#lastError = messageOf(error);
      this.#unconfirmedTicks ||= 1;
    }
    if (!onEntry) this.#reading = undefined;
    this.#onChange();
  }

  #confirmed(entry: KnownEntry, number: number, startedAt: number): void {
    if (this.stale && this.entry) this.#context.log.info('no longer stale');
    if (isNewer(entry, this.entry)) this.entry = entry;
    this.lastReadConfirmed = Math.max(this.lastReadConfirmed, number);
    this.confirmedAt = Math.max(this.confirmedAt, startedAt);
    this.#tryAgain();
  }

  #learn(sealed: Sealed<Entry>): void {
    const entry = openEntry(this.#keys, sealed);
    if (!isNewer(entry, this.entry)) return;
    this.entry = entry;
    this.#storeIsBehind = false;
    this.#tryAgain();
  }

  #tryAgain(): void {
    this.stale = this.#lastError = undefined;
    this.#unconfirmedTicks = 0;
  }

  #giveUp(reason: string): void {
    if (this.entry && reason !== this.stale)
      this.#context.log.warn({ reason }, 'stale: cannot confirm the live version');
    this.stale = reason;
  }
}
