import { printable } from '@usher/basics';
import { paragraphs, shortRevision, table } from '../reports/table.ts';
import type { CandidateStatus } from './status.ts';
import type { ChangeExample, ChangeGroup } from './tally.ts';

/** `--output json` has all of them. */
const MAX_GROUPS = 30;

function exampleLines({ operation, kind, name, user, uid, before, after }: ChangeExample): string[] {
  const request = [operation, kind, name, user && `by ${user}`, uid && `(${uid})`].filter(Boolean).join(' ');
  const marked = (mark: string, texts: readonly string[], others: readonly string[]): string[] =>
    texts.filter((text) => !others.includes(text)).map((text) => `      ${mark} ${text}`);
  return [`    ${request}`, ...marked('-', before, after), ...marked('+', after, before)];
}

const groupLines = ({ namespace, count, description, examples }: ChangeGroup): string[] => [
  `  ${namespace || '(no namespace)'}: ${count} ${description}`,
  ...examples.flatMap(exampleLines),
];

function changesText(changes: readonly ChangeGroup[]): string {
  const shown = changes.slice(0, MAX_GROUPS);
  const lines = [...new Set(shown.map(({ policy }) => policy))].flatMap((policy) => [
    policy,
    ...shown.filter((each) => each.policy === policy).flatMap(groupLines),
  ]);
  if (changes.length > shown.length) lines.push(`and ${changes.length - shown.length} more groups, in --output json`);
  return lines.map(printable).join('\n');
}

export function renderCandidate(candidate: CandidateStatus): string {
  const { version, revision, time, reviews, changed, newlyDenied, newlyAllowed, skipped } = candidate;
  const { leftOut, notes, promotion, changes = [] } = candidate;
  const waitingFor = promotion ? promotion.waitingFor : 'usher promote';
  return paragraphs(
    table([
      ['Candidate:', `${version}${revision ? ` (${shortRevision(revision)})` : ''}`],
      ['Since:', time],
      ['Reviews:', `${reviews} judged, ${skipped} skipped`],
      ['Would change:', `${changed}, with ${newlyDenied} newly denied and ${newlyAllowed} newly allowed`],
      ...(leftOut.length ? [['Left out:', leftOut.join(', ')]] : []),
      ['Promotion:', waitingFor ? `waits for ${waitingFor}` : 'is due'],
      ...notes.map((note) => ['Note:', note]),
    ]),
    changesText(changes),
  );
}
