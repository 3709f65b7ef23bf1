import type { Bus, Unsubscribe } from '@usher/bus';
import type { Candidate } from '../entry.ts';
import { keyOf, type Identity } from '../messages.ts';
import { COUNTS, Sum, TALLIES, type Counts, type Findings } from './tally.ts';

/** Past this many, the tallies of evaluators that have long gone are merged. */
const MAX_TALLIES = 256;

/** Every evaluator's tally for the present candidate, those of the departed included. */
export interface TallyBook {
  /** Call it when the entry may have changed. */
  follow(): void;
  sum(candidate: Candidate): Counts;
  findings(candidate: Candidate, withChanges: boolean): Findings;
  hasHeard(candidate: Candidate, member: Identity): boolean;
  stop(): void;
}

const isWellFormed = (tally: Findings): boolean =>
  COUNTS.every((name) => Number.isSafeInteger(tally[name])) &&
  [tally.leftOut, tally.changes].every(Array.isArray) &&
  tally.changes.every((group) => Array.isArray(group?.examples));

export function keepTallies(bus: Bus, present: () => Candidate | undefined): TallyBook {
  let trial: string | undefined;
  /** The one that was heard longest ago comes first. */
  const tallies = new Map<string, Findings>();
  let merged = new Sum();
  let unsubscribe: Unsubscribe | undefined;

  function follow(): void {
    if (present()?.time === trial) return;
    trial = present()?.time;
    tallies.clear();
    merged = new Sum();
    // Only a fleet that has candidates needs the permission for this subject.
    unsubscribe ??= bus.subscribe(TALLIES, (tally) => {
      follow();
      if (tally.trial !== trial || !isWellFormed(tally)) return;
      tallies.delete(keyOf(tally));
      tallies.set(keyOf(tally), tally);
      for (const [key, oldest] of tallies) {
        if (tallies.size <= MAX_TALLIES) break;
        merged.add(oldest);
        tallies.delete(key);
      }
    });
  }

  function findings({ time }: Candidate, withChanges: boolean): Findings {
    const sum = new Sum();
    const all = time === trial ? [merged.findings, ...tallies.values()] : [];
    for (const each of all) sum.add(withChanges ? each : { ...each, changes: [] });
    return sum.findings;
  }

  return {
    follow,
    findings,
    sum: (candidate) => findings(candidate, false),
    hasHeard: ({ time }, member) => time === trial && tallies.has(keyOf(member)),
    stop: () => unsubscribe?.(),
  };
}
