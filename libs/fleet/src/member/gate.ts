import { LEASE_MS, MAX_WAIT_TICKS } from '../timing.ts';
import { createWakeup } from '../wakeup.ts';
import type { ActiveVersion } from './active.ts';
import type { Follower } from './follower.ts';
import { Hold } from './hold.ts';
import type { Version } from './versions.ts';

/** What happens to a request that arrives now. */
type GateState =
  /** It gets 503. */
  | 'closed'
  /** It waits for the live version to load. An evaluator that knows of a later version never answers from its own. */
  | 'catching-up'
  /** It waits for a commit. */
  | 'holding'
  /** It passes, because the store cannot be asked. */
  | 'stale'
  /** It passes, because no watcher can commit meanwhile. */
  | 'leased'
  /** It passes after a read of the entry that began later than it did. */
  | 'reading';

/** Decides when a request may be answered, and so keeps the fleet from stepping back. */
export class Gate<Compiled> {
  readonly #follower: Follower;
  readonly #active: ActiveVersion<Compiled>;
  readonly #maxStalenessMs: number;
  readonly #hold: Hold;
  readonly #wakeup = createWakeup();
  /** All of the state, reduced to the one comparison that a request pays for. */
  #openUntil = 0;
  #ticks = 0;

  constructor(
    follower: Follower,
    active: ActiveVersion<Compiled>,
    maxStalenessMs: number,
    onHoldEnd: (seconds: number) => void,
  ) {
    this.#follower = follower;
    this.#active = active;
    this.#maxStalenessMs = maxStalenessMs;
    this.#hold = new Hold(() => this.update(), onHoldEnd);
  }

  pass(): Version<Compiled> | Promise<Version<Compiled> | undefined> | undefined {
    if (performance.now() < this.#openUntil) return this.#active.loaded;
    return this.#state() === 'closed' ? undefined : this.#wait();
  }

  unready(): string | undefined {
    const state = this.#state();
    const { stale, confirmedAt, leaseUntil } = this.#follower.contact;
    if (state === 'closed') return this.#refusal();
    // It still answers: whoever can write to the store could otherwise stop every evaluator with one forged entry.
    if (this.#follower.leftBehind) return `behind the live version: ${stale}`;
    const outOfTouch = !stale && performance.now() > Math.max(leaseUntil, confirmedAt + LEASE_MS);
    return state === 'catching-up' || outOfTouch ? 'catching up with the live version' : undefined;
  }

  /** Gives up the lease until the entry has moved past `serial`. */
  hold(serial: number): void {
    if (serial >= (this.#follower.entry?.serial ?? 0)) this.#hold.begin(serial);
    this.update();
  }

  tick(): void {
    this.#ticks++;
    this.update();
  }

  /** Call it after any change to the follower or the active version. */
  update(): void {
    const { entry, contact } = this.#follower;
    if (entry) this.#hold.endBy(entry.serial);
    const state = this.#state();
    const until = state === 'stale' ? Infinity : state === 'leased' ? contact.leaseUntil : 0;
    const tooStaleAt = this.#maxStalenessMs === Infinity ? Infinity : contact.confirmedAt + this.#maxStalenessMs;
    this.#openUntil = Math.min(until, tooStaleAt);
    this.#wakeup.wake();
  }

  /** Call it after the active version has closed. */
  close(): void {
    this.#hold.endBy(Infinity);
    this.update();
  }

  #state(): GateState {
    const { stale, leaseUntil } = this.#follower.contact;
    if (this.#refusal() !== undefined) return 'closed';
    if (this.#active.state !== 'live') return 'catching-up';
    if (this.#hold.state === 'queueing') return 'holding';
    if (stale) return 'stale';
    return this.#hold.state === 'none' && performance.now() < leaseUntil ? 'leased' : 'reading';
  }

  #refusal(): string | undefined {
    const { stale, confirmedAt } = this.#follower.contact;
    const { failure, loaded } = this.#active;
    if (failure) return failure;
    if (!loaded) return `no configuration is loaded yet${stale ? `: ${stale}` : ''}`;
    if (stale && performance.now() - confirmedAt > this.#maxStalenessMs) return `past --max-staleness: ${stale}`;
    return undefined;
  }

  async #wait(): Promise<Version<Compiled> | undefined> {
    const { contact } = this.#follower;
    const earlierRead = contact.lastReadBegun;
    const lastTick = this.#ticks + MAX_WAIT_TICKS;
    while (performance.now() >= this.#openUntil) {
      const state = this.#state();
      if (state === 'closed' || this.#ticks > lastTick) return undefined;
      // A lease can be left when a short --max-staleness has passed, and then a read is due as well.
      if (state === 'reading' || state === 'leased') {
        if (contact.lastReadConfirmed > earlierRead) break;
        this.#follower.confirm();
      }
      await this.#wakeup.next();
    }
    return this.#active.loaded;
  }
}
