import { randomUUID } from 'node:crypto';
import { messageOf } from '@usher/basics';
import type { ServiceContext } from '@usher/service';
import { isNewer, openEntry, readEntry, type Entry, type KnownEntry } from '../entry.ts';
import type { Announcement, Condition } from '../messages.ts';
import type { Keys } from '../signing.ts';
import { LEASE_MS } from '../timing.ts';
import { Contact } from './contact.ts';

const MAY_NOT_MARK = 'may not publish to $KV.usher.present.*, so a cut-off NATS node could keep it on an old version';

/** What one service knows of the live entry, from reads and announcements. The entry only ever moves forward. */
export class Follower {
  entry: KnownEntry | undefined;
  readonly contact: Contact;

  readonly #context: ServiceContext;
  readonly #keys: Keys;
  readonly #onChange: () => void;
  readonly #holdsLease: boolean;
  /** A signature shows who wrote an entry, not when. With no earlier one to compare, only a watcher can tell. */
  #challenge: string | undefined;
  #storeIsBehind = false;
  /** What the store held at the last read, if no trusted key had signed it. */
  #unverified: Entry | undefined;
  #reading: Promise<void> | undefined;

  constructor(context: ServiceContext, keys: Keys, onChange: () => void, holdsLease = false) {
    this.contact = new Contact(context);
    this.#context = context;
    this.#keys = keys;
    this.#onChange = onChange;
    this.#holdsLease = holdsLease;
    this.#challenge = keys.trusted.length ? randomUUID() : undefined;
  }

  get stale(): string | undefined {
    return this.contact.stale;
  }

  /** Whether the fleet has gone on to a version that this member cannot verify, as after a missed change of keys. */
  get leftBehind(): boolean {
    const stored = this.#unverified;
    return Boolean(this.stale && stored && stored.version !== this.entry?.version && isNewer(stored, this.entry));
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
    this.contact.confirmedAt = performance.now() - ageMs;
  }

  /** Takes the entry of a verified announcement, which spares a read. */
  hear(announcement: Announcement): void {
    if (announcement.step === 'attest' && announcement.challenge === this.#challenge) this.#challenge = undefined;
    if (announcement.step !== 'prepare' && announcement.entry && !this.#challenge)
      this.#advanceTo(openEntry(this.#keys, announcement.entry));
  }

  /** Call it once a tick, before `renew`. */
  tick(): void {
    this.contact.tick();
    if (this.entry) this.contact.warnIfStale();
  }

  /** A read on the last connection is not worth waiting for. */
  reconnected(): void {
    this.#reading = this.contact.failure = undefined;
    this.#onChange();
  }

  /** Sends a heartbeat and then reads. In that order, a watcher knows of every lease before it is granted. */
  async renew(beat: () => void): Promise<void> {
    const sentAt = performance.now();
    beat();
    const entry = await this.#read();
    if (entry && !entry.committing) this.contact.leaseUntil = Math.max(this.contact.leaseUntil, sentAt + LEASE_MS);
    this.#onChange();
  }

  /** Reads for waiting requests, one read at a time. A failure is retried by the next tick. */
  confirm(): void {
    if (this.contact.failure || this.#reading) return;
    this.#reading = this.#read().then(() => {
      this.#reading = undefined;
      this.#onChange();
    });
  }

  /** Resolves to the stored entry, if that is sure to be the live one. */
  async #read(): Promise<Entry | undefined> {
    const [read, before] = [this.contact.begin(), this.entry];
    try {
      // The store is read even without a proof: that it is empty, or further on, is worth knowing.
      const unproven = this.#holdsLease && (await this.#mark().catch(messageOf));
      const { entry, problem, unverified } = await readEntry(this.#context.bus, this.#keys, before);
      this.#unverified = unverified;
      this.#storeIsBehind = !entry || (before !== undefined && isNewer(before, entry));
      // These count as failed reads: a watcher usually mends them at once, and the fleet may have moved on.
      if (!entry || this.#storeIsBehind)
        throw new Error(problem ?? 'the store holds an older entry than one already seen');
      if (this.#challenge) throw new Error('no watcher has confirmed that the stored entry is not a replay');
      if (!unproven) this.contact.confirm(read);
      this.#advanceTo(entry);
      if (unproven) throw new Error(`the store acknowledges no write, so its node may be cut off: ${unproven}`);
      return entry;
    } catch (error) {
      this.contact.fail(read, messageOf(error));
      return undefined;
    }
  }

  /** Proves that the store still has a majority, and tells a watcher that cannot hear this member of its lease. */
  async #mark(): Promise<void> {
    const { bus, instance, health } = this.#context;
    const isPermitted = (await bus.attendance?.mark(instance)) ?? true;
    // Permissions that were written for the first release must not stop an upgrade.
    health.set('nats-permissions', isPermitted ? undefined : MAY_NOT_MARK);
  }

  #advanceTo(entry: KnownEntry): void {
    if (!isNewer(entry, this.entry)) return;
    this.entry = entry;
    this.#storeIsBehind = false;
    this.contact.failure = undefined;
    this.contact.warnIfStale();
  }
}
