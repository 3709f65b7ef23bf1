import type { ExceptionPage } from '@usher/aggregator';
import type { VNode } from 'preact';
import { useData } from '../data.ts';
import { ExceptionTable } from '../parts/exception-table.tsx';
import { ChoiceFilter, Filters, TextFilter } from '../parts/filters.tsx';
import { Empty, Heading } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Pager } from '../parts/table.tsx';
import { linkTo, place } from '../place.ts';
import { count } from '../words.ts';

const EXAMPLE = `apiVersion: usher/v1
kind: Exception
metadata: {name: node-agent}
spec:
  policies: [no-host-pid]
  match: {namespaces: [monitoring]}
  expires: "${new Date(Date.now() + 30 * 86_400_000).toISOString().slice(0, 10)}T00:00:00Z"
  reason: Until the new agent ships`;

function Listing({ items, total, offset, states }: ExceptionPage): VNode {
  if (states.all === 0) {
    return (
      <Empty title="Nobody is excused from any policy">
        <p>To give a team time, put a file like this beside the policies:</p>
        <pre>{EXAMPLE}</pre>
      </Empty>
    );
  }
  if (total === 0) {
    return (
      <Empty title="No exception matches">
        <a href={linkTo('exceptions')}>Clear the filters</a>
      </Empty>
    );
  }
  return (
    <>
      <ExceptionTable rows={items} />
      <Pager total={total} offset={offset} />
      <p class="quiet">
        Use is counted since the evaluators started. An unused exception may still serve a workload that has not changed
        since.
      </p>
    </>
  );
}

export function Exceptions(): VNode {
  const { search, state, offset } = place.use().query;
  const page = useData<ExceptionPage>('exceptions', { search, state, offset });
  const counted = (text: string, key: keyof ExceptionPage['states']): string =>
    page.value ? `${text} (${count(page.value.states[key])})` : text;
  return (
    <>
      <Heading title="Exceptions">Who is excused, why and until when. The soonest to expire come first.</Heading>
      <Filters>
        <TextFilter name="search" label="Search" hint="Name, reason, policy or namespace" wide />
        <ChoiceFilter
          name="state"
          label="Show"
          choices={[
            ['', counted('All', 'all')],
            ['expiring', counted('Within two weeks', 'expiring')],
            ['expired', counted('Expired', 'expired')],
            ['unused', counted('Unused', 'unused')],
          ]}
        />
      </Filters>
      <Loaded from={page}>{(value) => <Listing {...value} />}</Loaded>
    </>
  );
}
