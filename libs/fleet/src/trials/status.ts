import type { Candidate } from '../entry.ts';
import type { Heartbeat } from '../messages.ts';
import { reportedBy } from '../status-problems.ts';
import { hasTrait } from '../traits.ts';
import type { TallyBook } from './book.ts';
import { hasUntried, type ChangeGroup, type Counts, type Findings } from './tally.ts';

/** `/fleet`'s `candidate`. It names no user and no object. */
export interface CandidateStatus extends Counts {
  readonly version: string;
  readonly revision?: string | undefined;
  /** When it became the candidate. */
  readonly time: string;
  readonly leftOut: readonly string[];
  /** Why the figures may not tell all. */
  readonly notes: readonly string[];
  /** With `--promote-after`. `after` is a time, and `waitingFor` is null once the promotion is due. */
  readonly promotion?: { readonly after: string; readonly minReviews: number; readonly waitingFor: string | null };
  /** Only where it was asked for. */
  readonly changes?: readonly ChangeGroup[];
}

/** What `GET /candidate` answers. */
export type CandidateReport = CandidateStatus & { readonly changes: readonly ChangeGroup[] };

const answersReviews = (member: Heartbeat): boolean => hasTrait(member, 'holds-requests');
const namesOf = (members: readonly Heartbeat[]): string => members.map(({ id }) => id).join(', ');

function promotionOf(
  candidate: Candidate,
  findings: Findings,
  unheard: readonly Heartbeat[],
): CandidateStatus['promotion'] {
  if (!candidate.promotion) return undefined;
  const { reviews, newlyDenied } = findings;
  const { afterMs, minReviews } = candidate.promotion;
  const after = new Date(Date.parse(candidate.time) + afterMs);
  const obstacles = [
    (candidate.hasDenied || newlyDenied > 0) && 'usher promote, since it would newly deny a review',
    (candidate.hasUntried || hasUntried(findings)) &&
      'usher promote, since a hook that was left out is new or has changed',
    Date.now() < after.getTime() && `its time, ${after.toISOString()}`,
    reviews < minReviews && `${minReviews - reviews} more reviews`,
    unheard.length > 0 && `a report from ${namesOf(unheard)}`,
  ];
  return { after: after.toISOString(), minReviews, waitingFor: obstacles.find(Boolean) || null };
}

function notesOn(alive: readonly Heartbeat[]): string[] {
  const idle = alive.filter((each) => answersReviews(each) && !hasTrait(each, 'tries-candidates'));
  const hasty = alive.filter((each) => hasTrait(each, 'publishes') && !hasTrait(each, 'proposes'));
  return [
    ...reportedBy(alive, 'notices').flatMap(({ kind, message }) => (kind.startsWith('candidate') ? message : [])),
    ...(idle.length ? [`${namesOf(idle)}: an earlier release, which tries no candidate`] : []),
    ...(hasty.length ? [`${namesOf(hasty)}: without --rollout shadow, it would put its files in force untried`] : []),
  ];
}

export function describeCandidate(
  candidate: Candidate,
  tallies: TallyBook,
  alive: readonly Heartbeat[],
  withChanges = false,
): CandidateStatus {
  const { version, revision, time } = candidate;
  const found = tallies.findings(candidate, withChanges || candidate.promotion !== undefined);
  const { changes, ...findings } = found;
  const unheard = alive.filter(
    (each) => answersReviews(each) && hasTrait(each, 'tries-candidates') && !tallies.hasHeard(candidate, each),
  );
  const promotion = promotionOf(candidate, found, unheard);
  return {
    version,
    revision,
    time,
    ...findings,
    notes: notesOn(alive),
    ...(promotion && { promotion }),
    ...(withChanges && { changes }),
  };
}
