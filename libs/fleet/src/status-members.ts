import type { Role } from '@usher/service';
import { isSilent, type Heard } from './roster.ts';
import { shortVersion } from './snapshot.ts';
import { hasTrait } from './traits.ts';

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

function judge(heard: Heard, live: string | undefined): Pick<MemberStatus, 'state' | 'reason'> {
  const { version, problem, stale } = heard.heartbeat;
  if (isSilent(heard)) {
    return { state: 'lost', reason: `no heartbeat for ${Math.round((performance.now() - heard.at) / 1000)} s` };
  }
  if (problem) return { state: 'drifted', reason: problem };
  if (version === live) return { state: 'current', ...(stale && { reason: `stale: ${stale}` }) };
  if (!version) return { state: 'drifted', reason: stale ?? 'has loaded nothing yet' };
  const holds = `${hasTrait(heard.heartbeat, 'publishes') ? 'its files are' : 'runs'} version ${shortVersion(version)}`;
  return { state: 'drifted', reason: stale ? `${holds}; stale: ${stale}` : holds };
}

export function describeMembers(everyone: readonly Heard[], live: string | undefined): MemberStatus[] {
  return everyone
    .map((heard): MemberStatus => {
      const { id, role, version = null, leader } = heard.heartbeat;
      return { id, role, version, ...judge(heard, live), ...(leader && !isSilent(heard) && { leader }) };
    })
    .sort((a, b) => a.role.localeCompare(b.role) || a.id.localeCompare(b.id));
}
