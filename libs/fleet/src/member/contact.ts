import type { ServiceContext } from '@usher/service';
import { GIVE_UP_TICKS } from '../timing.ts';

/** A read of the entry. Reads are numbered as they begin, which orders them against requests better than a clock. */
export interface Read {
  readonly number: number;
  readonly startedAt: number;
}

/** How far a member may rely on the entry that it knows. Times are those of `performance.now()`. */
export class Contact {
  /** When the last successful read began: the entry was at most this old then. */
  confirmedAt = -Infinity;
  lastReadBegun = 0;
  lastReadConfirmed = 0;
  /** Until then, no watcher commits without this member's confirmation. */
  leaseUntil = 0;
  /**
   * Why the member has given up on the store, and goes by what it has. Only a successful read ends that: if a
   * reconnection did, a server that keeps restarting would make requests wait each time.
   */
  stale: string | undefined;
  /** Why the last read failed, until one succeeds or the bus reconnects. */
  failure: string | undefined;

  readonly #context: ServiceContext;
  #unconfirmedTicks = 0;
  #warned: string | undefined;

  constructor(context: ServiceContext) {
    this.#context = context;
  }

  begin(): Read {
    return { number: ++this.lastReadBegun, startedAt: performance.now() };
  }

  confirm({ number, startedAt }: Read): void {
    if (this.#warned) this.#context.log.info('no longer stale');
    this.lastReadConfirmed = Math.max(this.lastReadConfirmed, number);
    this.confirmedAt = Math.max(this.confirmedAt, startedAt);
    this.stale = this.failure = this.#warned = undefined;
    this.#unconfirmedTicks = 0;
  }

  /** A read that times out after a later one has succeeded tells nothing. */
  fail({ number }: Read, reason: string): void {
    if (number > this.lastReadConfirmed) this.failure = reason;
  }

  tick(): void {
    if (++this.#unconfirmedTicks < GIVE_UP_TICKS) return;
    this.stale = this.#context.bus.connected ? (this.failure ?? 'the store does not answer') : 'NATS is unreachable';
  }

  /** For a member that has a version to be stale with. Each reason is logged once. */
  warnIfStale(): void {
    if (this.stale === this.#warned) return;
    this.#warned = this.stale;
    this.#context.log.warn({ reason: this.stale }, 'stale: cannot confirm the live version');
  }
}
