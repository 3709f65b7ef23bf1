import type { Roster } from '../roster.ts';
import type { TallyBook } from '../trials/book.ts';
import { describeCandidate } from '../trials/status.ts';
import type { Activator } from './activator.ts';
import type { Ledger } from './ledger.ts';
import type { OwnFiles } from './own-files.ts';

/** A member that has refused a candidate is unlikely to take it a second later. */
const RETRY_MS = 60_000;

interface Parts {
  readonly ledger: Ledger;
  readonly files: OwnFiles;
  readonly roster: Roster;
  readonly tallies: TallyBook;
  readonly activator: Activator;
}

/** `--promote-after`. The result swaps to the candidate if the status says that it waits for nothing. It needs a turn. */
export function createPromoter({ ledger, files, roster, tallies, activator }: Parts): () => Promise<void> {
  let refused: { version: string; retryAt: number } | undefined;
  return async () => {
    const candidate = ledger.entry?.candidate;
    // An edit that is pending is about to replace it.
    if (!candidate || files.arePending) return;
    const { version, promotion } = describeCandidate(candidate, tallies, roster.alive());
    if (promotion?.waitingFor !== null || (refused?.version === version && performance.now() < refused.retryAt)) return;
    if ('refusal' in (await activator.promote(version))) refused = { version, retryAt: performance.now() + RETRY_MS };
  };
}
