import type { DecisionPage } from '@usher/decisions';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { reading } from '../commands.ts';
import { useData } from '../data.ts';
import { DecisionTable, RESULT_MARKS } from '../parts/decision-table.tsx';
import { ChoiceFilter, Filters, TextFilter, type Choice } from '../parts/filters.tsx';
import { Callout, Command, Empty, Heading } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge } from '../parts/marks.tsx';
import { PAGE_LENGTH } from '../parts/table.tsx';
import { linkHere, linkTo, place, refine } from '../place.ts';
import { useIsSelecting } from '../selection.ts';
import { count, plural, sentence } from '../words.ts';

const RESULTS: Choice[] = [
  ['', 'Any'],
  ...Object.entries(RESULT_MARKS).map(([value, [, text]]): Choice => [value, text]),
];
const PERIODS: Choice[] = [
  ['', 'Any time'],
  ['15m', 'Last 15 minutes'],
  ['1h', 'Last hour'],
  ['1d', 'Last day'],
];

function Listing({ page, policy, isOlder }: { page: DecisionPage; policy?: string; isOlder: boolean }): VNode {
  const { decisions, stored, older } = page;
  if (stored === 0) {
    return (
      <Empty title="No decision has been logged yet">
        <p>
          Denials, warnings and mutations appear here as they happen. Plain allows do only with --decision-log-sample.
        </p>
      </Empty>
    );
  }
  if (decisions.length === 0) {
    return (
      <Empty title={`None of the ${plural(stored, 'decision')} matches`}>
        <p>
          A namespace, user or policy must be given in full. <a href={linkTo('decisions')}>Clear the filters</a>
        </p>
      </Empty>
    );
  }
  return (
    <>
      <DecisionTable decisions={decisions} policy={policy} />
      <nav class="pager" aria-label="Pages">
        <span class="quiet">{count(stored)} in the log</span>
        {isOlder && (
          <a key="newest" class="button" href={linkHere({})}>
            Newest
          </a>
        )}
        {older && (
          <a key="older" class="button" href={linkHere({ before: older })}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}

export function Decisions(): VNode {
  const { namespace, name, user, policy, exception, result, since, before, paused } = place.use().query;
  // People know how a Pod's name begins.
  const prefix = name?.trim() && `${name.trim().replace(/\*$/, '')}*`;
  const filter = {
    namespace: namespace?.trim(),
    name: prefix,
    user: user?.trim(),
    policy: policy?.trim(),
    exception,
    result,
    since,
  };
  const [hasFocus, setHasFocus] = useState(false);
  const isSelecting = useIsSelecting();
  const hold =
    (paused && 'Paused') ||
    (isSelecting ? 'Paused while text is selected' : hasFocus && 'Paused while a row has the focus');
  const page = useData<DecisionPage>('decisions', { ...filter, before, limit: PAGE_LENGTH }, Boolean(hold));
  const { notice, dropped = 0 } = page.value ?? {};
  const flags = Object.entries(filter).flatMap(([flag, value]) => (value ? [`--${flag}`, value] : []));

  return (
    <>
      <Heading title="Decisions">Why a request was refused, warned about or changed.</Heading>
      <Filters>
        <TextFilter name="namespace" label="Namespace" />
        <TextFilter name="name" label="Object" hint="Name or its start" />
        <TextFilter name="user" label="User" />
        <TextFilter name="policy" label="Policy" />
        {exception && <TextFilter name="exception" label="Exception" />}
        <ChoiceFilter name="result" label="Result" choices={RESULTS} />
        <ChoiceFilter name="since" label="When" choices={PERIODS} />
      </Filters>
      <div class="tail">
        <button type="button" onClick={() => refine({ paused: paused ? undefined : 'true', before })}>
          {paused ? 'Resume' : 'Pause'}
        </button>
        {hold ? (
          <Badge tone="plain">{hold}</Badge>
        ) : before ? (
          <Badge tone="plain">Older decisions</Badge>
        ) : (
          page.at && !page.failure && !notice && <Badge tone="good">Live</Badge>
        )}
        {hold && page.at && (
          <span class="quiet">
            as of <Ago time={page.at} />
          </span>
        )}
      </div>
      {notice && <Callout tone="warn" title={sentence(notice)} />}
      {dropped > 0 && (
        <Callout
          tone="warn"
          title={`${plural(dropped, 'decision')} did not reach the log, because its store was slow or down.`}
        />
      )}
      <div
        onFocusIn={({ target }) => setHasFocus((target as Element).closest('table') !== null)}
        onFocusOut={() => setHasFocus(false)}
      >
        <Loaded from={page}>
          {(value) => <Listing page={value} policy={filter.policy} isOlder={Boolean(before)} />}
        </Loaded>
      </div>
      <Command text={reading('decisions', ...flags, '--follow')} />
    </>
  );
}
