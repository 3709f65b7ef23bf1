import { HOLD_MS, LEASE_MS, MAX_WAIT_TICKS } from '../timing.ts';
import { createWakeup } from '../wakeup.ts';
import type { Follower } from './follower.ts';
import type { Version } from './versions.ts';

interface Hold {
  /** The serial of the entry that began it. Any later entry ends it. */
  readonly serial: number;
  readonly since: number;
  readonly timer: NodeJS.Timeout;
  queueing: boolean;
}

/**
 * Decides when a request may be answered, and so keeps the fleet from stepping back. A request passes at once
 * under a lease. Without one, it passes after a read of the entry that began later than the request did.
 */
export class Gate<Compiled> {
  active: Version<Compiled> | undefined;
  /** Why the live version cannot be loaded. */
  failure: string | undefined;

  readonly #follower: Follower;
  readonly #maxStalenessMs: number;
  readonly #onHoldEnd: (seconds: number) => void;
  readonly #wakeup = createWakeup();
  /** All of the state, reduced to the one comparison that a request pays for. */
  #openUntil = 0;
  #hold: Hold | undefined;
  #ticks = 0;

  constructor(follower: Follower, maxStalenessMs: number, onHoldEnd: (seconds: number) => void) {
    this.#follower = follower;
    this.#maxStalenessMs = maxStalenessMs;
    this.#onHoldEnd = onHoldEnd;
  }

  pass(): Version<Compiled> | Promise<Version<Compiled> | undefined> | undefined {
    if (performance.now() < this.#openUntil) return this.active;
    return this.#refusal() === undefined ? this.#wait() : undefined;
  }

  unready(): string | undefined {
    const { stale, confirmedAt, leaseUntil } = this.#follower;
    const outOfTouch = !stale && performance.now() > Math.max(leaseUntil, confirmedAt + LEASE_MS);
    return this.#refusal() ?? (outOfTouch || !this.#caughtUp() ? 'catching up with the live version' : undefined);
  }

  /** Gives up the lease until the entry has moved past `serial`. */
  hold(serial: number): void {
    if (serial <= (this.#hold?.serial ?? 0) || serial < (this.#follower.entry?.serial ?? 0)) return;
    this.#stopQueueing();
    const timer = setTimeout(() => {
      this.#stopQueueing();
      this.update();
    }, HOLD_MS);
    this.#hold = { serial, since: performance.now(), timer, queueing: true };
    this.update();
  }

  tick(): void {
    this.#ticks++;
    this.update();
  }

  /** Call it after any change to the follower, `active` or `failure`. */
  update(): void {
    const { entry, stale, leaseUntil, confirmedAt } = this.#follower;
    if (this.#hold && entry && entry.serial > this.#hold.serial) {
      this.#stopQueueing();
      this.#hold = undefined;
    }
    const held = stale ? this.#hold?.queueing : this.#hold !== undefined;
    const tooStaleAt = this.#maxStalenessMs === Infinity ? Infinity : confirmedAt + this.#maxStalenessMs;
    this.#openUntil = held || !this.#caughtUp() ? 0 : Math.min(stale ? Infinity : leaseUntil, tooStaleAt);
    this.#wakeup.wake();
  }

  close(): void {
    this.#stopQueueing();
    this.active = undefined;
    this.update();
  }

  /** An evaluator that knows of a later version never answers from its own, stale or not. */
  #caughtUp(): boolean {
    return this.active !== undefined && this.active.version === this.#follower.entry?.version;
  }

  #refusal(): string | undefined {
    const { stale, confirmedAt } = this.#follower;
    if (this.failure && !this.#caughtUp()) return this.failure;
    if (!this.active) return `no configuration is loaded yet${stale ? `: ${stale}` : ''}`;
    if (stale && performance.now() - confirmedAt > this.#maxStalenessMs) return `past --max-staleness: ${stale}`;
    return undefined;
  }

  async #wait(): Promise<Version<Compiled> | undefined> {
    const earlierRead = this.#follower.lastReadBegun;
    const lastTick = this.#ticks + MAX_WAIT_TICKS;
    while (performance.now() >= this.#openUntil) {
      if (this.#refusal() !== undefined || this.#ticks > lastTick) return undefined;
      if (!this.#hold?.queueing && !this.#follower.stale) {
        if (this.#follower.lastReadConfirmed <= earlierRead) void this.#follower.confirm();
        else if (this.#caughtUp()) break;
      }
      await this.#wakeup.next();
    }
    return this.active;
  }

  #stopQueueing(): void {
    if (!this.#hold?.queueing) return;
    this.#hold.queueing = false;
    clearTimeout(this.#hold.timer);
    this.#onHoldEnd((performance.now() - this.#hold.since) / 1000);
  }
}
