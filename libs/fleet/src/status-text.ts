import type { Refusal } from './entry.ts';
import { shortVersion } from './snapshot.ts';
import type { FleetStatus } from './status.ts';

/** Ids and reasons come from others, and must not steer the terminal or forge a line. */
const printable = (text: string): string => text.replace(/[\p{Cc}\p{Cf}]+/gu, ' ');

function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

export function describeRefusal({ member, role, version, reason }: Refusal): string {
  return printable(`${role} ${member} refused version ${shortVersion(version)}: ${reason}`);
}

const listed = (heading: string, items: FleetStatus['problems']): string | false =>
  items.length > 0 && table([[heading, 'MESSAGE'], ...items.map(({ kind, message }) => [kind, message])]);

export function renderStatus(status: FleetStatus): string {
  const { healthy, problems, notices, version, drift, members, history, refusal, reloadError } = status;
  const memberRows = members.map(({ id, role, leader, version, state, reason = '' }) => [
    id,
    leader ? `${role} (leader)` : role,
    version ? shortVersion(version) : '-',
    state,
    reason,
  ]);
  const versionRows = history.map((each) => [shortVersion(each.version), each.time, each.cause, each.watcher]);
  return [
    table([
      ['Live version:', version ?? 'none'],
      ['Drift:', drift ? 'yes' : 'no'],
      ['Healthy:', healthy ? 'yes' : 'no'],
    ]),
    listed('PROBLEM', problems),
    listed('NOTICE', notices),
    members.length ? table([['MEMBER', 'ROLE', 'VERSION', 'STATE', 'REASON'], ...memberRows]) : 'No member answers.',
    history.length > 0 && table([['RECENT VERSION', 'WENT LIVE', 'CAUSE', 'WATCHER'], ...versionRows]),
    refusal && `Last refusal, at ${printable(refusal.time)}: ${describeRefusal(refusal)}`,
    reloadError && printable(`The files of ${reloadError.watcher} are not in force: ${reloadError.message}`),
  ]
    .filter(Boolean)
    .join('\n\n');
}
