import type { ExceptionRow } from '@usher/aggregator';
import type { VNode } from 'preact';
import { linkTo } from '../place.ts';
import { plural } from '../words.ts';
import { Ago, Badge, PolicyLink, Time } from './marks.tsx';
import { selectorText } from './matching.tsx';
import { Table, type Column } from './table.tsx';

function whoIs({ match, kind }: ExceptionRow): string[] {
  if (!match) return [`As its ${kind} says`];
  const { kinds, names, namespaces, objectSelector, matchConditions = [] } = match;
  const what = `${kinds?.join(', ') ?? 'Anything'}${names ? ` named ${names.join(', ')}` : ''}`;
  return [
    `${what}${namespaces ? ` in ${namespaces.join(', ')}` : ''}`,
    ...(objectSelector ? [`with ${selectorText(objectSelector)}`] : []),
    ...matchConditions.map(({ expression }) => `if ${expression}`),
  ];
}

function Expiry({ expires, state }: ExceptionRow): VNode {
  if (!expires) return <Badge tone="plain">Never</Badge>;
  return (
    <div>
      <Badge tone={({ expired: 'bad', expiring: 'warn', active: 'good' } as const)[state]}>
        <span>
          {state === 'expired' && 'Expired '}
          <Ago time={expires} />
        </span>
      </Badge>
      <div class="quiet">
        <Time time={expires} />
      </div>
    </div>
  );
}

const COLUMNS: Column<ExceptionRow>[] = [
  [
    'Exception',
    ({ name, reason }) => (
      <>
        <strong>{name}</strong>
        <div class="quiet">{reason}</div>
      </>
    ),
    'main',
  ],
  [
    'Excuses',
    (row) => (
      <div class="request">
        <div>{whoIs(row).join(' ')}</div>
        <div class="quiet">
          from {row.policies.map((name, index) => [index > 0 && ', ', <PolicyLink name={name} />])}
        </div>
      </div>
    ),
  ],
  ['Expires', (row) => <Expiry {...row} />, 'tight'],
  [
    'Used for',
    ({ name, uses }) =>
      uses > 0 ? (
        <a href={linkTo('decisions', { exception: name })}>{plural(uses, 'review')}</a>
      ) : (
        <Badge tone="plain">Unused</Badge>
      ),
    'number',
  ],
];

export const ExceptionTable = ({ rows }: { rows: readonly ExceptionRow[] }): VNode => (
  <Table label="Exceptions" rows={rows} keyOf={({ kind, name }) => `${kind} ${name}`} columns={COLUMNS} />
);
