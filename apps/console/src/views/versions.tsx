import type { Activation, FleetStatus } from '@usher/fleet';
import type { VNode } from 'preact';
import { CHANGE_CAVEAT, changing } from '../commands.ts';
import type { Fetched } from '../data.ts';
import { ChoiceFilter, Filters, type Choice } from '../parts/filters.tsx';
import { Command, Empty, Heading, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge, Revision, Time, Version } from '../parts/marks.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { place } from '../place.ts';
import { shortRevision, shortVersion } from '../words.ts';
import { Candidate } from './candidate.tsx';
import { Difference } from './difference.tsx';

const CAUSES = {
  files: 'The files changed',
  cluster: "The cluster's policies changed",
  promote: 'The candidate was promoted',
};

function Cause({ event, history }: { event: Activation; history: readonly Activation[] }): VNode {
  if (event.cause !== 'activate') return <>{CAUSES[event.cause]}</>;
  const replaced = history[history.indexOf(event) + 1];
  const firstSeen = (version: string | undefined): number => history.findLastIndex((each) => each.version === version);
  const isBack = firstSeen(event.version) > firstSeen(replaced?.version);
  return (
    <>
      <Badge tone="warn">{isBack ? 'Rolled back' : 'Activated'}</Badge>{' '}
      {replaced && <span class="quiet">from {shortVersion(replaced.version)}</span>}
    </>
  );
}

function History({ history }: FleetStatus): VNode {
  const columns: Column<Activation>[] = [
    [
      'Version',
      (event) => (
        <span>
          <Version version={event.version} /> {event === history[0] && <Badge tone="good">Live</Badge>}
        </span>
      ),
      'tight',
    ],
    ['Revision', ({ revision }) => <Revision revision={revision} />, 'tight'],
    ['Event', (event) => <Cause event={event} history={history} />, 'main'],
    [
      'Went live',
      ({ time }) => (
        <span>
          <Time time={time} />{' '}
          <span class="quiet">
            (<Ago time={time} />)
          </span>
        </span>
      ),
      'tight',
    ],
  ];
  return (
    <Section title="History">
      <Table label="History" rows={history} keyOf={({ time, version }) => `${time} ${version}`} columns={columns} />
    </Section>
  );
}

function Comparison({ version: live, history, candidate }: FleetStatus): VNode {
  const all = new Map(
    [...(candidate ? [candidate] : []), ...history].toReversed().map((each) => [each.version, each] as const),
  );
  const choices = [...all.values()].toReversed().map(({ version, revision }): Choice => {
    const notes = [
      version === live && 'live',
      version === candidate?.version && 'candidate',
      revision && shortRevision(revision),
    ].filter(Boolean);
    return [shortVersion(version), shortVersion(version) + (notes.length > 0 ? ` (${notes.join(', ')})` : '')];
  });
  const newest = shortVersion(candidate?.version ?? live ?? '');
  const { version = newest, against, offset } = place.use().query;
  const isEarlier = history.some((each) => each.version !== live && shortVersion(each.version) === version);
  return (
    <Section title="Difference">
      <Filters>
        <ChoiceFilter name="against" label="From" choices={[['', 'The one before it'], ...choices]} />
        <ChoiceFilter name="version" label="To" choices={choices} fallback={newest} />
      </Filters>
      <Difference key={live} version={version} against={against} offset={offset} />
      {isEarlier && [
        <p class="quiet">This command rolls back to it, until the files change.{CHANGE_CAVEAT}</p>,
        <Command text={changing('activate', version)} />,
      ]}
    </Section>
  );
}

export function Versions({ fleet }: { fleet: Fetched<FleetStatus> }): VNode {
  return (
    <>
      <Heading title="Versions">What went live and when, and what comes next.</Heading>
      <Loaded from={fleet}>
        {(status) =>
          status.version ? (
            <>
              {status.candidate && <Candidate {...status.candidate} />}
              <Comparison {...status} />
              <History {...status} />
              {!status.candidate && (
                <p class="quiet">
                  There is no candidate. With --rollout shadow, an edit is tried on live traffic before it goes live.
                </p>
              )}
            </>
          ) : (
            <Empty title="No version has gone live yet">
              <p>Start a watcher with valid files.</p>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
