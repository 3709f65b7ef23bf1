import type { AuditStatus } from '@usher/audit';
import type { VNode } from 'preact';
import { useData } from '../data.ts';
import { Filters, TextFilter } from '../parts/filters.tsx';
import { Callout, Command, Empty, Facts, Heading, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge, Count, PolicyLink } from '../parts/marks.tsx';
import { Table, type Column } from '../parts/table.tsx';
import { place } from '../place.ts';
import { server } from '../session.ts';
import { count, duration, plural } from '../words.ts';

type Results = AuditStatus['results'];

function Share({ results: { pass, fail, warn, error } }: { results: Results }): VNode {
  const all = pass + fail + warn + error;
  const share = all > 0 ? Math.floor((pass / all) * 100) : 100;
  return (
    <span class="share">
      <span aria-hidden="true">
        <span style={{ width: `${share}%` }} />
      </span>
      {share}%
    </span>
  );
}

const COUNTS: Column<{ results: Results }>[] = [
  ['Fail', ({ results }) => <Count value={results.fail} />, 'number'],
  ['Warn', ({ results }) => <Count value={results.warn} />, 'number'],
  ['Error', ({ results }) => <Count value={results.error} />, 'number'],
  ['Pass', ({ results }) => <Count value={results.pass} />, 'number'],
  ['Passing', ({ results }) => <Share results={results} />, 'number'],
];

function PolicyCell({ name, examples }: AuditStatus['policies'][number]): VNode {
  return (
    <>
      <PolicyLink name={name} />
      {examples.length > 0 && (
        <details>
          <summary>{plural(examples.length, 'example')}</summary>
          <ul class="examples">
            {examples.map(({ kind, namespace, name, result, message }) => (
              <li>
                {kind} {namespace ? `${namespace}/${name}` : name}
                <div class="quiet">{message ?? result}</div>
              </li>
            ))}
          </ul>
        </details>
      )}
    </>
  );
}

const BY_POLICY: Column<AuditStatus['policies'][number]>[] = [
  ['Policy', (row) => <PolicyCell {...row} />, 'main'],
  ...COUNTS,
];
const BY_NAMESPACE: Column<AuditStatus['namespaces'][number]>[] = [
  [
    'Namespace',
    ({ name, exempt }) => [
      <strong>{name || '(cluster-scoped)'}</strong>,
      ' ',
      exempt && <Badge tone="plain">Exempt from admission</Badge>,
    ],
    'main',
  ],
  ...COUNTS,
];

function Ranking<Row extends { name: string }>(props: {
  title: string;
  rows: Row[];
  omitted: number;
  columns: Column<Row>[];
}): VNode {
  const { title, rows, omitted, columns } = props;
  const search = place.use().query['search']?.trim().toLowerCase() ?? '';
  const found = rows.filter(({ name }) => name.toLowerCase().includes(search));
  return (
    <Section
      title={title}
      aside={omitted > 0 ? `The worst ${rows.length} of ${count(rows.length + omitted)}` : 'The worst first'}
    >
      {found.length > 0 ? (
        <Table label={title} rows={found} keyOf={({ name }) => name} columns={columns} />
      ) : (
        <Empty title={search ? 'None matches the search' : 'No policy has applied to a stored object yet'} />
      )}
    </Section>
  );
}

function Findings(status: AuditStatus): VNode {
  const { objects, failing, failingExempt, newlyFailing, candidate, lastScan, scanning, reports, passedOver, omitted } =
    status;
  return (
    <>
      {scanning && (
        <Callout
          tone="info"
          title={`Scanning: ${plural(scanning.judged, 'object')} so far, in ${scanning.resourcesDone} of ${scanning.resources} resources.`}
        />
      )}
      <Facts
        look="tiles"
        facts={[
          [
            'Objects that fail',
            count(failing),
            `of ${count(objects)}${failingExempt > 0 ? `, ${count(failingExempt)} of them exempt` : ''}`,
          ],
          candidate && ['With the candidate', `+${count(newlyFailing)}`, 'would newly fail'],
          [
            'Last scan',
            lastScan ? <Ago time={lastScan.finishedAt} /> : 'None yet',
            lastScan && `${plural(lastScan.judged, 'object')} in ${duration(lastScan.seconds)}`,
          ],
          [
            'Reports',
            count(reports.stored),
            reports.pending > 0
              ? `${count(reports.pending)} wait to be written`
              : (reports.api ?? 'The cluster has no CRD for them'),
          ],
        ]}
      />
      <Filters>
        <TextFilter name="search" label="Search" hint="Policy or namespace" wide />
      </Filters>
      <Ranking title="By policy" rows={status.policies} omitted={omitted.policies} columns={BY_POLICY} />
      <Ranking title="By namespace" rows={status.namespaces} omitted={omitted.namespaces} columns={BY_NAMESPACE} />
      {passedOver.length > 0 && (
        <details class="card padded">
          <summary>The audit passes over {plural(passedOver.length, 'policy', 'policies')}</summary>
          <ul class="examples">
            {passedOver.map(({ name, reason }) => (
              <li>
                <PolicyLink name={name} /> <span class="quiet">{reason}</span>
              </li>
            ))}
          </ul>
        </details>
      )}
      {reports.api && [
        <p class="quiet">Every result is in the cluster's reports:</p>,
        <Command
          text={`kubectl get ${reports.api.startsWith('openreports') ? 'reports.openreports.io' : 'policyreports'} --all-namespaces`}
        />,
      ]}
    </>
  );
}

export function Audit(): VNode {
  const absent = (): VNode => (
    <Empty title="No auditor is running">
      <p>It judges the objects that a cluster already stores by the same policies, and so needs a cluster to read.</p>
      <Command
        text={
          server.isServe
            ? 'usher serve --policies DIRECTORY --audit --kubeconfig FILE'
            : 'usher auditor --nats-url nats://HOST:4222 --in-cluster'
        }
      />
    </Empty>
  );
  return (
    <>
      <Heading title="Audit">Which stored objects fail the live version's policies.</Heading>
      <Loaded from={useData<AuditStatus>('audit')} absent={absent}>
        {(status) => <Findings {...status} />}
      </Loaded>
    </>
  );
}
