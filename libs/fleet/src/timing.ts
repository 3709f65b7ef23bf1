/** Every service sends a heartbeat and reads the live entry this often. */
export const TICK_MS = 1000;

/**
 * How long one read of the entry lets an evaluator answer without asking again. A watcher commits nothing
 * within that time unless the evaluator confirms the hold, so this is also what a dead one delays a swap.
 */
export const LEASE_MS = 4000;

/** The watcher's side of the lease. The extra half second covers clocks that run at different rates. */
export const SILENCE_MS = LEASE_MS + 500;

/**
 * Waits that end in giving up are counted in ticks, not measured: a process that was paused or starved
 * sees one tick for the whole gap, and so still gives the bus a fair chance afterwards.
 */
export const GIVE_UP_TICKS = 4;

/** A request waits no longer than this for a catch-up, well inside a webhook's default timeout of 10 s. */
export const MAX_WAIT_TICKS = 6;

/** A hold takes about one round trip. Past this, evaluators stop queueing and read the entry for each request. */
export const HOLD_MS = 250;

/** A member that sends heartbeats but no vote is left to catch up by itself after this long. */
export const PREPARE_MS = 30_000;

/** Announcements are repeated for members that joined, or reconnected, in the middle of a step. */
export const REPEAT_MS = 250;

/** A watcher that has just connected listens this long first, since members may know more than the store. */
export const LISTEN_MS = 1200;
