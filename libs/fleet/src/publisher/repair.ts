import type { Heartbeat } from '../messages.ts';
import type { Roster } from '../roster.ts';
import type { PackedSnapshot } from '../snapshot.ts';
import { TICK_MS } from '../timing.ts';
import { hasTrait } from '../traits.ts';
import type { Ledger } from './ledger.ts';

/** Storing the live snapshot again for a member that cannot load it may not help, so it is not done each tick. */
const REPAIR_INTERVAL_MS = 10_000;

/** Another watcher may have the live snapshot, and gets this long to put it back. */
const GIVE_UP_MS = 3 * TICK_MS;

/** Keeps the live snapshot and the candidate in the store. A standby helps, since it may be the only one to have it. */
export interface Repairs {
  /** Call it after each read of the entry, with the snapshots that the ledger has. */
  mend(live: PackedSnapshot | undefined, candidate: PackedSnapshot | undefined): Promise<void>;
  /** Whether the live snapshot is gone for good, so that no new member can load it. */
  readonly areHopeless: boolean;
}

export function createRepairs(ledger: Ledger, roster: Roster): Repairs {
  let repairedAt = -Infinity;
  let lostSince = Infinity;

  function isMissed(version: string): boolean {
    const cannotLoad = (each: Heartbeat): boolean =>
      hasTrait(each, 'compiles') && !!each.problem && each.version !== version;
    return performance.now() - repairedAt > REPAIR_INTERVAL_MS && roster.alive().some(cannotLoad);
  }

  return {
    async mend(live, candidate) {
      lostSince = ledger.liveIsLost ? Math.min(lostSince, performance.now()) : Infinity;
      if (candidate && !ledger.inStore) await ledger.store(candidate);
      if (!live) return;
      if (isMissed(live.version)) {
        repairedAt = performance.now();
        await ledger.store(live, true);
      } else if (!ledger.inStore) await ledger.store(live);
    },
    get areHopeless() {
      return performance.now() - lostSince >= GIVE_UP_MS;
    },
  };
}
