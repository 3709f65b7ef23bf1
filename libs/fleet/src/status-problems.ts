import type { Need, ServiceProblem } from '@usher/service';
import type { Heartbeat } from './messages.ts';
import type { MemberStatus } from './status-members.ts';

/** Those that the status finds by itself. Members report others. */
export const FLEET_PROBLEM_KINDS = ['nats', 'no-version', 'missing-role', 'drift', 'stale', 'lost'] as const;

const ALWAYS_NEEDED: readonly Need[] = [
  { role: 'evaluator', by: 'every review' },
  { role: 'watcher', by: 'every edit and rollback' },
];

/** A member's own problem, before its name is put in front. */
type Complaint = ServiceProblem & { readonly id: string };

/** Fifty evaluators with the same complaint make one line. */
function grouped(complaints: readonly Complaint[]): ServiceProblem[] {
  const groups = new Map<string, Complaint & { others: number }>();
  for (const complaint of complaints) {
    const key = `${complaint.kind} ${complaint.message}`;
    const group = groups.get(key);
    if (group) group.others++;
    else groups.set(key, { ...complaint, others: 0 });
  }
  return [...groups.values()].map(({ kind, id, others, message }) => ({
    kind,
    message: `${id}${others ? ` and ${others} more` : ''}: ${message}`,
  }));
}

/** What these members say of themselves. */
export function reportedBy(heartbeats: readonly Heartbeat[], field: 'problems' | 'notices'): ServiceProblem[] {
  return grouped(heartbeats.flatMap(({ id, [field]: all = [] }) => all.map((each) => ({ ...each, id }))));
}

function missingRoles(members: readonly MemberStatus[], needs: readonly Need[]): ServiceProblem[] {
  const accountedFor = new Set(members.filter(({ state }) => state !== 'lost').map(({ role }) => role));
  return [...ALWAYS_NEEDED, ...needs].flatMap(({ role, by }) => {
    if (accountedFor.has(role)) return [];
    accountedFor.add(role);
    return [{ kind: 'missing-role', message: `no ${role} is running, and ${by} needs one` }];
  });
}

function complaintOf({ id, state, reason }: MemberStatus): Complaint[] {
  const kind = ({ current: 'stale', drifted: 'drift', lost: 'lost' } as const)[state];
  return reason === undefined ? [] : [{ id, kind, message: reason }];
}

/** What the list of members shows by itself, whichever release they run. */
export function diagnose(
  version: string | null,
  members: readonly MemberStatus[],
  needs: readonly Need[],
): ServiceProblem[] {
  return [
    ...(version ? [] : [{ kind: 'no-version', message: 'no version is live' }]),
    ...missingRoles(members, needs),
    ...grouped(members.flatMap(complaintOf)),
  ];
}
