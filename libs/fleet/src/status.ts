import type { ServiceProblem } from '@usher/service';
import type { Activation, Entry, Refusal } from './entry.ts';
import { isSilent, type Heard } from './roster.ts';
import { describeMembers, type MemberStatus } from './status-members.ts';
import { diagnose, reportedBy } from './status-problems.ts';
import { hasTrait } from './traits.ts';
import type { TallyBook } from './trials/book.ts';
import { describeCandidate, type CandidateStatus } from './trials/status.ts';

/** What `GET /fleet` answers. */
export interface FleetStatus {
  /** Whether there is no problem. */
  readonly healthy: boolean;
  readonly problems: readonly ServiceProblem[];
  /** Worth knowing, but the fleet does its work. */
  readonly notices: readonly ServiceProblem[];
  /** Null until a watcher has published. */
  readonly version: string | null;
  readonly drift: boolean;
  readonly members: readonly MemberStatus[];
  /** Each time that a version went live, the latest first. `usher activate` can bring any of them back. */
  readonly history: readonly Activation[];
  readonly candidate?: CandidateStatus;
  readonly refusal?: Refusal;
  /** Why a watcher's files do not load, until they do again. */
  readonly reloadError?: { readonly watcher: string; readonly message: string };
}

interface Outlook {
  readonly tallies: TallyBook;
  /** Whether to give the candidate's changes, whose examples name users and objects. */
  readonly withChanges?: boolean | undefined;
  /** Why the caller cannot hear the members. It then knows nothing of them, and blames none. */
  readonly outage?: string | undefined;
}

export function describeFleet(
  entry: Entry | undefined,
  everyone: readonly Heard[],
  { tallies, withChanges, outage }: Outlook,
): FleetStatus {
  const version = entry?.version ?? null;
  const members = describeMembers(everyone, entry?.version).map((member) =>
    outage && member.state === 'lost' ? { ...member, reason: outage } : member,
  );
  const alive = everyone.filter((heard) => !isSilent(heard)).map(({ heartbeat }) => heartbeat);
  const needs = alive.flatMap(({ needs = [] }) => needs);
  const problems = outage
    ? [{ kind: 'nats', message: `${outage}, so the state of the members is unknown` }]
    : [...diagnose(version, members, needs), ...reportedBy(alive, 'problems')];
  const broken = everyone.find(({ heartbeat }) => hasTrait(heartbeat, 'publishes') && heartbeat.problem)?.heartbeat;
  return {
    healthy: problems.length === 0,
    problems,
    notices: reportedBy(alive, 'notices'),
    version,
    // A lost member may still be serving, so it drifts as soon as the fleet moves on without it.
    drift: members.some((member) => member.state === 'drifted' || member.version !== version),
    members,
    history: entry?.history ?? [],
    ...(entry?.candidate && { candidate: describeCandidate(entry.candidate, tallies, alive, withChanges) }),
    ...(entry?.refusal && { refusal: entry.refusal }),
    ...(broken?.problem && { reloadError: { watcher: broken.id, message: broken.problem } }),
  };
}

/** An aggregator or a watcher of release 0.1 answers without a verdict on health, which its members then give. */
export function withHealth(status: Omit<FleetStatus, 'healthy' | 'problems' | 'notices'>): FleetStatus {
  const problems = diagnose(status.version, status.members, []);
  return { healthy: problems.length === 0, problems, notices: [], ...status };
}
