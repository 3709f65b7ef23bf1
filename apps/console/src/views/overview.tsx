import type { ExceptionPage, PolicyPage, TrafficReport } from '@usher/aggregator';
import type { AuditStatus } from '@usher/audit';
import type { CandidateStatus, FleetStatus, MemberStatus } from '@usher/fleet';
import type { VNode } from 'preact';
import { useData, type Fetched } from '../data.ts';
import { Callout, Command, Facts, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge, Icon, None, Revision, Version } from '../parts/marks.tsx';
import { Plot, type Line } from '../parts/plot.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { linkTo } from '../place.ts';
import { adviceOn, protectionOf } from '../protection.ts';
import { count, duration, plural, shortVersion } from '../words.ts';

const VERDICTS: Line[] = [
  { field: 'allowed', label: 'Allowed', tone: 'accent' },
  { field: 'denied', label: 'Denied', tone: 'bad' },
  { field: 'refused', label: 'No verdict', tone: 'warn' },
];
const LATENCY: Line[] = [
  { field: 'meanMs', label: 'Mean', tone: 'accent' },
  { field: 'p99Ms', label: '99th percentile, estimated', tone: 'warn' },
];

const STATES = { current: ['good', 'Current'], drifted: ['bad', 'Drifted'], lost: ['warn', 'Lost'] } as const;

function Members({ members, problems }: FleetStatus): VNode {
  const isDeaf = problems.some(({ kind }) => kind === 'nats');
  const columns: Column<MemberStatus>[] = [
    [
      'Member',
      ({ id, reason }) => [<strong>{id}</strong>, reason && !isDeaf && <div class="quiet clamp">{reason}</div>],
      'main',
    ],
    ['Role', ({ role, leader }) => (leader ? `${role} (leader)` : role), 'tight'],
    ['Version', ({ version }) => (version ? <code title={version}>{shortVersion(version)}</code> : <None />), 'tight'],
    [
      'State',
      ({ state }) =>
        isDeaf ? <Badge tone="plain">Unknown</Badge> : <Badge tone={STATES[state][0]}>{STATES[state][1]}</Badge>,
      'tight',
    ],
  ];
  const current = members.filter(({ state }) => state === 'current').length;
  return (
    <Section title="Members" aside={!isDeaf && `${current} of ${members.length} current`}>
      <Table label="Members" rows={members} keyOf={({ role, id }) => `${role} ${id}`} columns={columns} />
    </Section>
  );
}

/** A refusal shows only through `reloadError`, which ends when it is mended. */
function Problems({ problems, reloadError, version }: FleetStatus): VNode | null {
  const isReloadError = ({ kind, message }: FleetStatus['problems'][number]): boolean =>
    kind === 'drift' && reloadError !== undefined && message.endsWith(reloadError.message);
  const others = problems.filter((problem) => !isReloadError(problem));
  if (!reloadError && others.length === 0) return null;
  return (
    <Section title="Problems">
      {reloadError && (
        <Callout key="edit" tone="bad" title={`The files of ${reloadError.watcher} are not in force`}>
          <pre>{reloadError.message}</pre>
          <p>
            {version && `Nothing has changed: version ${shortVersion(version)} still holds. `}
            Mend the files, and they go live by themselves. This lists every error in them:
          </p>
          <Command text="usher lint --policies DIRECTORY" />
        </Callout>
      )}
      {[...new Set(others.map(({ kind }) => kind))].map((kind) => {
        const [title, remedy, command] = adviceOn(kind);
        return (
          <Callout key={kind} tone="bad" title={title}>
            <pre>{others.flatMap((each) => (each.kind === kind ? each.message : [])).join('\n')}</pre>
            <p>{remedy}</p>
            {command && <Command text={command} />}
          </Callout>
        );
      })}
    </Section>
  );
}

/** The audit and the candidate have views of their own. */
function Notices({ notices }: FleetStatus): VNode | null {
  const shown = notices.filter(({ kind }) => !/^(audit|candidate)-/.test(kind));
  if (shown.length === 0) return null;
  return (
    <Callout tone="info" title="Worth knowing">
      {shown.map(({ message }) => (
        <p>{message}</p>
      ))}
    </Callout>
  );
}

function Candidate({ version, reviews, newlyDenied, changed }: CandidateStatus): VNode {
  return (
    <Callout tone="info" title={`Version ${shortVersion(version)} is being tried on live traffic`}>
      <p>
        Of {plural(reviews, 'review')}, it would change {count(changed)} and newly deny {count(newlyDenied)}.{' '}
        <a href={linkTo('versions')}>See for whom</a>
      </p>
    </Callout>
  );
}

function Figures({
  status: { version, history, members },
  traffic,
}: {
  status: FleetStatus;
  traffic?: TrafficReport;
}): VNode {
  const policies = useData<PolicyPage>('policies', { limit: '0' }).value;
  const exceptions = useData<ExceptionPage>('exceptions', { limit: '0' }).value?.states;
  const audit = useData<AuditStatus>(members.some(({ role }) => role === 'auditor') ? 'audit' : undefined).value;
  const [live] = history;
  const { allowed = 0, denied = 0, refused = 0 } = traffic?.totals ?? {};
  return (
    <Facts
      look="tiles"
      facts={[
        [
          'Live version',
          version ? <Version version={version} /> : 'None',
          live && [live.revision && [<Revision revision={live.revision} />, ', '], <Ago time={live.time} />],
        ],
        policies && [
          'Policies',
          <a href={linkTo('policies')}>{count(policies.total)}</a>,
          `in ${plural(Object.keys(policies.formats).length, 'format')}`,
        ],
        traffic && [
          'Denied',
          <a href={linkTo('decisions', { result: 'denied' })}>{count(denied)}</a>,
          `of ${plural(allowed + denied + refused, 'review')}`,
        ],
        audit && [
          'Failing the audit',
          <a href={linkTo('audit')}>{count(audit.failing)}</a>,
          `of ${plural(audit.objects, 'object')}`,
        ],
        exceptions && [
          'Exceptions',
          <a href={linkTo('exceptions')}>{count(exceptions.all)}</a>,
          `${count(exceptions.expiring)} expiring, ${count(exceptions.unused)} unused`,
        ],
      ]}
    />
  );
}

export function Overview({ fleet }: { fleet: Fetched<FleetStatus> }): VNode {
  const { tone, title, text } = protectionOf(fleet);
  const traffic = useData<TrafficReport>('traffic');
  return (
    <>
      <div class={`hero ${tone}`}>
        <Icon shape={tone} />
        <div>
          <h1 tabIndex={-1}>{title}</h1>
          <p>{text}</p>
        </div>
      </div>
      <Loaded from={fleet}>
        {(status) => (
          <>
            <Problems {...status} />
            {status.candidate && <Candidate {...status.candidate} />}
            <Figures status={status} traffic={traffic.value} />
            <Loaded from={fleet.failure && traffic.value ? { value: traffic.value } : traffic}>
              {({ points }) => (
                <div class="pair">
                  <Plot
                    title="Reviews a second"
                    lines={VERDICTS}
                    points={points}
                    format={(value) => count(Number(value.toPrecision(3)))}
                  />
                  <Plot title="Time to answer" lines={LATENCY} points={points} format={(ms) => duration(ms / 1000)} />
                </div>
              )}
            </Loaded>
            <Notices {...status} />
            <Members {...status} />
          </>
        )}
      </Loaded>
    </>
  );
}
