import { printable } from '@usher/basics';
import type { Refusal } from './entry.ts';
import { paragraphs, shortRevision, table } from './reports/table.ts';
import { shortVersion } from './snapshot.ts';
import type { FleetStatus } from './status.ts';
import { renderCandidate } from './trials/text.ts';

export function describeRefusal({ member, role, version, reason }: Refusal): string {
  return printable(`${role} ${member} refused version ${shortVersion(version)}: ${reason}`);
}

const listed = (heading: string, items: FleetStatus['problems']): string | false =>
  items.length > 0 && table([[heading, 'MESSAGE'], ...items.map(({ kind, message }) => [kind, message])]);

export function renderStatus(status: FleetStatus): string {
  const { healthy, problems, notices, version, drift, members, history, candidate, refusal, reloadError } = status;
  const memberRows = members.map(({ id, role, leader, version, state, reason = '' }) => [
    id,
    leader ? `${role} (leader)` : role,
    version ? shortVersion(version) : '-',
    state,
    reason,
  ]);
  const versionRows = history.map((each) => [
    shortVersion(each.version),
    each.time,
    each.cause,
    each.watcher,
    shortRevision(each.revision),
  ]);
  const revision = history[0]?.revision;
  return paragraphs(
    table([
      ['Live version:', version ?? 'none'],
      ...(revision ? [['Revision:', revision]] : []),
      ['Drift:', drift ? 'yes' : 'no'],
      ['Healthy:', healthy ? 'yes' : 'no'],
    ]),
    listed('PROBLEM', problems),
    listed(
      'NOTICE',
      notices.filter(({ message }) => !candidate?.notes.includes(message)),
    ),
    candidate && renderCandidate(candidate),
    members.length ? table([['MEMBER', 'ROLE', 'VERSION', 'STATE', 'REASON'], ...memberRows]) : 'No member answers.',
    history.length > 0 && table([['RECENT VERSION', 'WENT LIVE', 'CAUSE', 'WATCHER', 'REVISION'], ...versionRows]),
    refusal && `Last refusal, at ${printable(refusal.time)}: ${describeRefusal(refusal)}`,
    reloadError && printable(`The files of ${reloadError.watcher} are not in force: ${reloadError.message}`),
  );
}
