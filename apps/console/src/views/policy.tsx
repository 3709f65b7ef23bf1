import type { PolicyDetail, PolicyReport } from '@usher/aggregator';
import type { DecisionPage } from '@usher/decisions';
import type { VNode } from 'preact';
import { useData } from '../data.ts';
import { DecisionTable } from '../parts/decision-table.tsx';
import { ExceptionTable } from '../parts/exception-table.tsx';
import { Callout, Empty, Facts, Heading, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge, Tags } from '../parts/marks.tsx';
import { conditionsFact, matchFacts } from '../parts/matching.tsx';
import { linkTo, place } from '../place.ts';
import { adviceOn } from '../protection.ts';
import { useIsSelecting } from '../selection.ts';
import { count, duration } from '../words.ts';
import { Actions } from './policies.tsx';

function Coverage({ gaps, hook }: PolicyDetail): VNode {
  if (hook?.onlyIn === 'background') return <>It judges only stored objects.</>;
  if (gaps) return gaps.length > 0 ? <Badge tone="bad">Not covered</Badge> : <Badge tone="good">Covered</Badge>;
  return (
    <span class="quiet">
      Unknown. A watcher checks it when it has --kubeconfig, --in-cluster or --static-registration.
    </span>
  );
}

function Figures({ counts, meanSeconds }: PolicyDetail): VNode {
  const { evaluated, denied, warned, audited, mutated, excepted, erred } = counts;
  const ifAny = (value: number): string | undefined => (value > 0 ? count(value) : undefined);
  return (
    <Facts
      look="tiles"
      facts={[
        ['Matched', count(evaluated)],
        ['Denied', count(denied)],
        ['Warned', count(warned)],
        ['Audited', ifAny(audited)],
        ['Mutated', ifAny(mutated)],
        ['Excused', ifAny(excepted)],
        ['Errors', count(erred)],
        ['Mean time', meanSeconds === null ? '–' : duration(meanSeconds)],
      ]}
    />
  );
}

function Definition(policy: PolicyDetail): VNode {
  const { kind, format, tier, file, failsOpen, hook, messages } = policy;
  return (
    <div class="pair">
      <Section title="Definition">
        <div class="card padded">
          <Facts
            look="facts"
            facts={[
              ['Kind', `${kind} (${format})`],
              ['From', tier === 'api' ? "The cluster's API" : file && <code>{file}</code>],
              ['Action', <Actions {...policy} />],
              hook && [
                'On an error',
                failsOpen ? 'Ignore: the request goes on' : 'Fail: the error counts as a failure',
              ],
              ['Runs in', hook?.runsIn && `The ${hook.runsIn}`],
              ['Says', messages.length > 0 && messages.map((message) => <div>{message}</div>)],
            ]}
          />
        </div>
      </Section>
      {hook && (
        <Section title="What it matches">
          <div class="card padded">
            <Facts
              look="facts"
              facts={[
                ...matchFacts(hook.match),
                conditionsFact(hook.matchConditions),
                ['Registration', <Coverage {...policy} />],
              ]}
            />
            {hook.bindings?.map(({ name, match, validationActions = [] }) => (
              <Facts
                look="facts"
                facts={[['Binding', [name, ' ', <Tags texts={validationActions} />]], ...matchFacts(match)]}
              />
            ))}
          </div>
        </Section>
      )}
    </div>
  );
}

function Detail(policy: PolicyDetail): VNode {
  const { problem, gaps = [], exceptions, exceptionCount, name } = policy;
  return (
    <>
      {problem && (
        <Callout tone="bad" title="It does not run">
          <pre>{problem}</pre>
          <p>{adviceOn('policy')[1]}</p>
        </Callout>
      )}
      {gaps.length > 0 && (
        <Callout tone="bad" title="kube-apiserver does not send it every request that it matches">
          <pre>{gaps.join('\n')}</pre>
          <p>{adviceOn('uncovered-rule')[1]}</p>
        </Callout>
      )}
      <Figures {...policy} />
      <Definition {...policy} />
      {exceptions.length > 0 && (
        <Section
          title="Exceptions"
          aside={
            exceptionCount > exceptions.length && (
              <a href={linkTo('exceptions', { search: name })}>All {count(exceptionCount)}</a>
            )
          }
        >
          <ExceptionTable rows={exceptions} />
        </Section>
      )}
    </>
  );
}

function Latest({ policy }: { policy: string }): VNode {
  const isSelecting = useIsSelecting();
  const page = useData<DecisionPage>('decisions', { policy, limit: 5 }, isSelecting);
  return (
    <Section
      title="Latest decisions"
      aside={[
        isSelecting && 'Paused while text is selected. ',
        <a href={linkTo('decisions', { policy })}>All of them</a>,
      ]}
    >
      <Loaded from={page}>
        {({ decisions }) =>
          decisions.length > 0 ? (
            <DecisionTable decisions={decisions} policy={policy} />
          ) : (
            <Empty title="It has not objected to any review in the log" />
          )
        }
      </Loaded>
    </Section>
  );
}

export function Policy(): VNode {
  const { name = '' } = place.use().query;
  const report = useData<PolicyReport>('policy', { name });
  const absent = (reason: string): VNode => (
    <Empty title={reason}>
      <p>
        It may belong to the candidate or to an <a href={linkTo('versions')}>earlier version</a>.
      </p>
    </Empty>
  );
  return (
    <>
      <Heading title={name || 'Policy'} back={['Policies', linkTo('policies')]} />
      <Loaded from={report} absent={absent}>
        {({ policies }) => policies.map((policy) => <Detail {...policy} />)}
      </Loaded>
      <Latest policy={name} />
      {report.value?.policies.map(
        ({ source }) =>
          source && (
            <Section title="Source" aside="As loaded, with its defaults">
              <pre class="card padded source">{source}</pre>
            </Section>
          ),
      )}
    </>
  );
}
