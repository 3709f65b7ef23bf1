import type { PolicyPage, PolicyRow } from '@usher/aggregator';
import type { VNode } from 'preact';
import { useData } from '../data.ts';
import { ChoiceFilter, Filters, TextFilter, type Choice } from '../parts/filters.tsx';
import { Command, Empty, Heading } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge, Count, None, PolicyLink, Tags } from '../parts/marks.tsx';
import { Pager, Table, type Column } from '../parts/table.tsx';
import { linkTo, place } from '../place.ts';
import { count, duration, plural } from '../words.ts';

const ACTIONS: Choice[] = [
  ['', 'Any'],
  ...['Deny', 'Warn', 'Audit', 'Mutate', 'Allow'].map((each): Choice => [each, each]),
];
const TROUBLE: Choice[] = [
  ['', 'All'],
  ['true', 'With trouble'],
];
const SORTS: Choice[] = [
  ['', 'Name'],
  ['evaluated', 'Most matched'],
  ['denied', 'Most denials'],
  ['warned', 'Most warnings'],
  ['erred', 'Most errors'],
  ['time', 'Slowest'],
];

const NAMED_RESOURCES = 3;

function Summary({ name, kind, resources, problem, gaps, exceptionCount }: PolicyRow): VNode {
  const more = resources.length > NAMED_RESOURCES ? ` and ${resources.length - NAMED_RESOURCES} more` : '';
  return (
    <>
      <PolicyLink name={name} /> {problem && <Badge tone="bad">Does not run</Badge>}{' '}
      {Boolean(gaps?.length) && <Badge tone="bad">Not covered</Badge>}
      <div class="quiet">
        {kind}
        {resources.length > 0 && ` on ${resources.slice(0, NAMED_RESOURCES).join(', ')}${more}`}
        {exceptionCount > 0 && `, ${plural(exceptionCount, 'exception')}`}
      </div>
    </>
  );
}

export const Actions = ({ actions }: PolicyRow): VNode =>
  actions.length > 0 ? <Tags texts={actions} /> : <Badge tone="warn">No binding</Badge>;

const COLUMNS: Column<PolicyRow>[] = [
  ['Policy', (row) => <Summary {...row} />, 'main'],
  ['Action', (row) => <Actions {...row} />, 'tight'],
  ['Matched', ({ counts }) => <Count value={counts.evaluated} />, 'number'],
  ['Denied', ({ counts }) => <Count value={counts.denied} />, 'number'],
  ['Warned', ({ counts }) => <Count value={counts.warned} />, 'number'],
  ['Audited', ({ counts }) => <Count value={counts.audited} />, 'number'],
  ['Errors', ({ counts }) => <Count value={counts.erred} />, 'number'],
  ['Mean time', ({ meanSeconds }) => (meanSeconds === null ? <None /> : duration(meanSeconds)), 'number'],
];

function Listing({ items, total, offset, formats }: PolicyPage): VNode {
  if (Object.keys(formats).length === 0) {
    return (
      <Empty title="The live version has no policy, so it allows everything">
        <p>This writes a repository to start from:</p>
        <Command text="usher init policies --pod-security baseline" />
      </Empty>
    );
  }
  if (total === 0) {
    return (
      <Empty title="No policy matches">
        <a href={linkTo('policies')}>Clear the filters</a>
      </Empty>
    );
  }
  return (
    <>
      <Table
        label="Policies"
        rows={items}
        keyOf={({ kind, tier, name }) => `${kind} ${tier} ${name}`}
        columns={COLUMNS}
      />
      <Pager total={total} offset={offset} />
    </>
  );
}

export function Policies(): VNode {
  const { search, format, action, troubled, sort, offset } = place.use().query;
  const page = useData<PolicyPage>('policies', { search, format, action, troubled, sort, offset });
  const formats = Object.entries(page.value?.formats ?? {}).map(([name, total]): Choice => [
    name,
    `${name} (${count(total)})`,
  ]);
  return (
    <>
      <Heading title="Policies">
        What the live version holds, and what each has done since the evaluators started.
      </Heading>
      <Filters>
        <TextFilter name="search" label="Search" hint="Name, kind, resource or message" wide />
        <ChoiceFilter name="format" label="Format" choices={[['', 'Any'], ...formats]} />
        <ChoiceFilter name="action" label="Action" choices={ACTIONS} />
        <ChoiceFilter name="troubled" label="Show" choices={TROUBLE} />
        <ChoiceFilter name="sort" label="Order" choices={SORTS} />
      </Filters>
      <Loaded from={page}>{(value) => <Listing {...value} />}</Loaded>
    </>
  );
}
