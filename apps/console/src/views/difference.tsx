import type { VersionPage } from '@usher/aggregator';
import type { FieldChange, ObjectChange } from '@usher/fleet';
import type { VNode } from 'preact';
import { useData } from '../data.ts';
import { Empty } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge } from '../parts/marks.tsx';
import { Pager } from '../parts/table.tsx';
import { count, plural, shortVersion } from '../words.ts';

const PAGE_LENGTH = 20;
const MAX_FIELDS = 100;
const MARKS = { added: ['good', 'Added'], removed: ['bad', 'Removed'], changed: ['info', 'Changed'] } as const;

const textOf = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, undefined, 2));

const Field = ({ path, before, after }: FieldChange): VNode => (
  <li>
    <span class="code quiet">{path}</span>
    {before !== undefined && <del>{textOf(before)}</del>}
    {after !== undefined && <ins>{textOf(after)}</ins>}
  </li>
);

function Change({ kind, namespace, name, change, fields }: ObjectChange): VNode {
  return (
    <details class="card padded" open={change === 'changed'}>
      <summary>
        <Badge tone={MARKS[change][0]}>{MARKS[change][1]}</Badge>{' '}
        <strong>{namespace ? `${namespace}/${name}` : name}</strong> <span class="quiet">{kind}</span>
      </summary>
      <ul class="examples">
        {fields.slice(0, MAX_FIELDS).map((field) => (
          <Field {...field} />
        ))}
        {fields.length > MAX_FIELDS && (
          <li class="quiet">usher show has {count(fields.length - MAX_FIELDS)} more fields.</li>
        )}
      </ul>
    </details>
  );
}

/** A version never changes, so its report is fetched once. */
export function Difference({
  version,
  against,
  offset,
}: {
  version: string;
  against?: string;
  offset?: string;
}): VNode {
  const report = useData<VersionPage>('version', { version, against, offset, limit: PAGE_LENGTH }, true);
  return (
    <Loaded from={report} absent={(reason) => <Empty title={reason} />}>
      {({ version, against, changes, changeCount, policyCount }) => {
        const holds = `Version ${shortVersion(version)} has ${plural(policyCount, 'policy', 'policies')}`;
        if (!against) return <Empty title={`${holds}, and no stored version comes before it`} />;
        return (
          <div class="stack close">
            <p class="quiet">
              {holds}, and differs from {shortVersion(against)} in {plural(changeCount, 'object')}.
            </p>
            {changes.map((change) => (
              <Change key={`${version} ${against} ${change.kind} ${change.namespace} ${change.name}`} {...change} />
            ))}
            <Pager total={changeCount} offset={Number(offset ?? 0)} length={PAGE_LENGTH} />
          </div>
        );
      }}
    </Loaded>
  );
}
