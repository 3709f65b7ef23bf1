import type { Role } from '@usher/service';
import type { Activation, Entry, Refusal } from './entry.ts';
import { isSilent, type Heard } from './roster.ts';
import { shortVersion } from './snapshot.ts';

export interface MemberStatus {
  readonly id: string;
  readonly role: Role;
  /** Null before its first load. */
  readonly version: string | null;
  readonly state: 'current' | 'drifted' | 'lost';
  readonly reason?: string;
  /** Set on the watcher that holds the lease. */
  readonly leader?: true;
}

/** What `GET /fleet` answers. */
export interface FleetStatus {
  /** Null until a watcher has published. */
  readonly version: string | null;
  readonly drift: boolean;
  readonly members: readonly MemberStatus[];
  /** The versions that `usher activate` can bring back, the live one first. */
  readonly history: readonly Activation[];
  readonly refusal?: Refusal;
  /** Why a watcher's files do not load, until they do again. */
  readonly reloadError?: { readonly watcher: string; readonly message: string };
}

function judge(heard: Heard, live: string | undefined): Pick<MemberStatus, 'state' | 'reason'> {
  const { role, version, problem, stale } = heard.heartbeat;
  if (isSilent(heard)) {
    return { state: 'lost', reason: `no heartbeat for ${Math.round((performance.now() - heard.at) / 1000)} s` };
  }
  if (problem) return { state: 'drifted', reason: problem };
  if (version === live) return { state: 'current', ...(stale && { reason: `stale: ${stale}` }) };
  if (!version) return { state: 'drifted', reason: stale ?? 'has loaded nothing yet' };
  const holds = `${role === 'watcher' ? 'its files are' : 'runs'} version ${shortVersion(version)}`;
  return { state: 'drifted', reason: stale ? `${holds}; stale: ${stale}` : holds };
}

/** A silent process whose name a later one has taken was restarted, not lost. */
function isReplaced(heard: Heard, everyone: readonly Heard[]): boolean {
  const { id, role } = heard.heartbeat;
  const successor = ({ heartbeat, at }: Heard): boolean =>
    heartbeat.id === id && heartbeat.role === role && at > heard.at;
  return isSilent(heard) && everyone.some(successor);
}

export function describeFleet(entry: Entry | undefined, everyone: readonly Heard[]): FleetStatus {
  const present = everyone.filter((heard) => !isReplaced(heard, everyone));
  const members = present
    .map((heard): MemberStatus => {
      const { id, role, version = null, leader } = heard.heartbeat;
      return { id, role, version, ...judge(heard, entry?.version), ...(leader && !isSilent(heard) && { leader }) };
    })
    .sort((a, b) => a.role.localeCompare(b.role) || a.id.localeCompare(b.id));
  const version = entry?.version ?? null;
  const broken = present.find(({ heartbeat }) => heartbeat.role === 'watcher' && heartbeat.problem)?.heartbeat;
  return {
    version,
    // A lost member may still be serving, so it drifts as soon as the fleet moves on without it.
    drift: members.some((member) => member.state === 'drifted' || member.version !== version),
    members,
    history: entry?.history ?? [],
    ...(entry?.refusal && { refusal: entry.refusal }),
    ...(broken?.problem && { reloadError: { watcher: broken.id, message: broken.problem } }),
  };
}
