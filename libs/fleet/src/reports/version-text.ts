import { printable, shortened } from '@usher/basics';
import { stringifyJson, type Json } from '@usher/json';
import { shortVersion } from '../snapshot.ts';
import type { FieldChange, ObjectChange } from './changes.ts';
import { paragraphs, table } from './table.ts';
import type { VersionReport } from './version.ts';

/** `--output json` has all of it. */
const MAX_FIELDS = 20;
const MAX_VALUE_LENGTH = 300;

function valueLines(mark: string, value: Json | undefined): string[] {
  if (value === undefined) return [];
  const text = typeof value === 'string' ? value : stringifyJson(value);
  return [`      ${mark} ${shortened(text, MAX_VALUE_LENGTH)}`];
}

const fieldLines = ({ path, before, after }: FieldChange): string[] => [
  `    ${path}`,
  ...valueLines('-', before),
  ...valueLines('+', after),
];

function changeLines({ change, kind, namespace, name, fields }: ObjectChange): string[] {
  const head = `  ${change} ${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  if (change !== 'changed') return [head];
  const more = fields.length > MAX_FIELDS ? [`    and ${fields.length - MAX_FIELDS} more fields`] : [];
  return [head, ...fields.slice(0, MAX_FIELDS).flatMap(fieldLines), ...more];
}

function changesText({ against, changes }: VersionReport): string {
  if (!against) return 'No earlier version is stored to compare it with.';
  if (changes.length === 0) return `No object differs from version ${shortVersion(against)}.`;
  return [`Changes from version ${shortVersion(against)}:`, ...changes.flatMap(changeLines)].map(printable).join('\n');
}

export function renderVersion(report: VersionReport): string {
  const { version, state, revision, activations, policies } = report;
  const rows = policies.map(({ name, kind, actions, resources }) => [
    name,
    kind,
    actions.join() || '(unbound)',
    resources.join(),
  ]);
  return paragraphs(
    table([
      ['Version:', version],
      ['State:', state],
      ...(revision ? [['Revision:', revision]] : []),
      ...activations.map(({ time, cause, watcher }) => ['Went live:', `${time} (${cause}, ${watcher})`]),
    ]),
    rows.length ? table([['POLICY', 'KIND', 'ACTIONS', 'RESOURCES'], ...rows]) : 'It has no policy.',
    changesText(report),
  );
}
