import type { CandidateReport, CandidateStatus, ChangeExample, ChangeGroup } from '@usher/fleet';
import type { ComponentChildren, VNode } from 'preact';
import { CHANGE_CAVEAT, changing } from '../commands.ts';
import { useData } from '../data.ts';
import { Callout, Command, Empty, Facts, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge, Count, Revision, Version } from '../parts/marks.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { count, plural, shortVersion } from '../words.ts';

const MAX_GROUPS = 50;

function Example({ operation, kind, name, user, before, after }: ChangeExample): VNode {
  const only = (texts: readonly string[], others: readonly string[]): string[] =>
    texts.filter((text) => !others.includes(text));
  return (
    <li>
      {[operation, kind, name, user && `by ${user}`].filter(Boolean).join(' ')}
      {only(before, after).map((text) => (
        <del>{text}</del>
      ))}
      {only(after, before).map((text) => (
        <ins>{text}</ins>
      ))}
    </li>
  );
}

const COLUMNS: Column<ChangeGroup>[] = [
  [
    'Policy',
    ({ policy, examples }) => [
      <strong>{policy}</strong>,
      examples.length > 0 && (
        <details>
          <summary>{plural(examples.length, 'example')}</summary>
          <ul class="examples">
            {examples.map((example) => (
              <Example {...example} />
            ))}
          </ul>
        </details>
      ),
    ],
    'main',
  ],
  ['Namespace', ({ namespace }) => namespace || '(none)', 'tight'],
  [
    'Change',
    ({ type, description }) => <Badge tone={type === 'denied' ? 'bad' : 'info'}>{description}</Badge>,
    'tight',
  ],
  ['Reviews', (group) => <Count value={group.count} />, 'number'],
];

function promotionOf({ promotion, newlyDenied, reviews }: CandidateStatus): [ComponentChildren, ComponentChildren] {
  if (!promotion) return ['By hand', 'No time is set for it'];
  if (!promotion.waitingFor) return ['Now', 'It is due'];
  if (newlyDenied > 0) return ['By hand', 'It would newly deny a review'];
  if (promotion.waitingFor.startsWith('usher promote')) return ['By hand', `It waits for ${promotion.waitingFor}`];
  if (Date.parse(promotion.after) < Date.now()) return ['Waiting', `For ${promotion.waitingFor}`];
  return [
    <Ago time={promotion.after} />,
    reviews < promotion.minReviews ? `After ${plural(promotion.minReviews, 'review')}` : 'Unless it newly denies one',
  ];
}

function Changes({ changes, reviews }: CandidateReport): VNode {
  if (changes.length === 0)
    return <Empty title={reviews > 0 ? 'It would have changed no answer so far' : 'It has judged no review yet'} />;
  return (
    <>
      <Table
        label="What the candidate would change"
        rows={changes.slice(0, MAX_GROUPS)}
        keyOf={(each) => `${each.policy} ${each.namespace} ${each.type}`}
        columns={COLUMNS}
      />
      {changes.length > MAX_GROUPS && (
        <p class="quiet">usher status --output json has {count(changes.length - MAX_GROUPS)} more groups.</p>
      )}
    </>
  );
}

export function Candidate(candidate: CandidateStatus): VNode {
  const { version, revision, time, reviews, skipped, changed, newlyDenied, newlyAllowed, leftOut, notes } = candidate;
  const report = useData<CandidateReport>('candidate');
  const caveats = [
    ...notes,
    ...(leftOut.length > 0 ? [`These matched, but a candidate does not run them: ${leftOut.join(', ')}`] : []),
  ];
  return (
    <Section title="Candidate" aside="Judged beside the live version. It changes no answer.">
      <Facts
        look="tiles"
        facts={[
          [
            'Version',
            <Version version={version} />,
            [revision && [<Revision revision={revision} />, ', '], <Ago time={time} />],
          ],
          [
            'Would change',
            count(changed),
            `of ${plural(reviews, 'review')}${skipped > 0 ? `, ${count(skipped)} skipped` : ''}`,
          ],
          ['Newly denied', count(newlyDenied), `${count(newlyAllowed)} newly allowed`],
          ['Promotion', ...promotionOf(candidate)],
        ]}
      />
      {caveats.length > 0 && (
        <Callout tone="info" title="Beyond these figures">
          {caveats.map((text) => (
            <p>{text}</p>
          ))}
        </Callout>
      )}
      <Loaded from={report}>{(value) => <Changes {...value} />}</Loaded>
      <p class="quiet">This command makes it live.{CHANGE_CAVEAT}</p>
      <Command text={changing('promote', shortVersion(version))} />
    </Section>
  );
}
