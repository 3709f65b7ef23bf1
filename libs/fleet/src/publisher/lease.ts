import type { Bus } from '@usher/bus';
import { GIVE_UP_TICKS, SILENCE_MS } from '../timing.ts';

const LEASE_KEY = 'lease';
const VACANT = '';

/**
 * Chooses one watcher to publish. It spares them conflicts and no more: what keeps two watchers from
 * splitting the fleet is that every write of the entry names the revision that it replaces.
 */
export interface Lease {
  readonly held: boolean;
  /** Renews the lease, or takes one that nobody renews, or with `seize` any. Call it once a tick. */
  tick(seize: boolean): Promise<void>;
  release(): Promise<void>;
}

export function createLease({ values, attendance }: Bus, holder: string): Lease {
  let held = false;
  let revision = 0;
  let unrenewedTicks = 0;
  let running: Promise<void> | undefined;

  /** Its last writes, oldest first. Their revisions date the evaluators' marks. */
  let writes: { revision: number; at: number }[] = [];

  /** Clears the marks whose leases have run out, so that no hold waits for an evaluator that has gone. */
  function clearOldMarks(): void {
    const now = performance.now();
    writes.push({ revision, at: now });
    const expired = writes.findLast(({ at }) => now - at >= SILENCE_MS);
    if (!expired) return;
    writes = writes.filter(({ at }) => at > expired.at);
    // A mark that stays only makes a hold longer.
    attendance?.clear(expired.revision).catch(() => undefined);
  }

  async function claim(seize: boolean): Promise<boolean> {
    const stored = (await values.get(LEASE_KEY)) ?? { value: VACANT, revision: 0 };
    // The store may have been lost, and count from the start again.
    if (stored.value !== holder) writes = [];
    unrenewedTicks = stored.revision === revision ? unrenewedTicks + 1 : 0;
    revision = stored.revision;
    const isFree = stored.value === VACANT || stored.value === holder || unrenewedTicks >= GIVE_UP_TICKS;
    if (!isFree && !seize) return false;
    revision = await values.put(LEASE_KEY, holder, revision);
    clearOldMarks();
    return true;
  }

  return {
    get held() {
      return held;
    },
    tick: (seize) =>
      (running ??= claim(seize)
        .then(
          (claimed) => void (held = claimed),
          (error: unknown) => {
            held = false;
            throw error;
          },
        )
        .finally(() => (running = undefined))),
    async release() {
      await running?.catch(() => undefined);
      // If this fails, a standby takes over a few seconds later all the same.
      if (held) await values.put(LEASE_KEY, VACANT, revision).catch(() => undefined);
      held = false;
    },
  };
}
