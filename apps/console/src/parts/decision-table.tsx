import type { LoggedDecision, LoggedHook, Result } from '@usher/decisions';
import type { VNode } from 'preact';
import { linkTo } from '../place.ts';
import { Badge, None, Time, type Tone } from './marks.tsx';
import { Table, type Column } from './table.tsx';

export const RESULT_MARKS: Record<Result, readonly [Tone, string]> = {
  denied: ['bad', 'Denied'],
  error: ['warn', 'Error'],
  warned: ['warn', 'Warned'],
  audited: ['info', 'Audited'],
  excepted: ['plain', 'Excused'],
  mutated: ['info', 'Mutated'],
  allowed: ['good', 'Allowed'],
};

export const ResultBadge = ({ result }: { result: Result }): VNode => (
  <Badge tone={RESULT_MARKS[result][0]}>{RESULT_MARKS[result][1]}</Badge>
);

export const policyOf = ({ name, configuration }: LoggedHook): string =>
  configuration ? `${configuration}/${name}` : name;

export const objectOf = ({ namespace, name }: LoggedDecision): string =>
  [namespace, name].filter(Boolean).join('/') || '(no name)';

export const actionOf = ({ operation, kind, subresource, dryRun }: LoggedDecision): string =>
  `${operation} ${kind}${subresource ? `/${subresource}` : ''}${dryRun ? ' (dry run)' : ''}`;

const GRAVITY = ['deny', 'warn', 'audit', 'none', 'mutate'];
export const gravestFirst = (hooks: readonly LoggedHook[]): LoggedHook[] =>
  hooks.toSorted((a, b) => GRAVITY.indexOf(a.action) - GRAVITY.indexOf(b.action));

function Reason({
  decision: { hooks, warnings, omittedHooks = 0 },
  policy,
}: {
  decision: LoggedDecision;
  policy?: string;
}): VNode {
  const sorted = gravestFirst(hooks);
  const first = sorted.find((hook) => hook.name === policy || policyOf(hook) === policy) ?? sorted[0];
  if (!first) return warnings ? <div class="clamp">{warnings[0]}</div> : <None />;
  const more = hooks.length + omittedHooks - 1;
  return (
    <>
      <div class="clamp">{first.message ?? 'It changed the object.'}</div>
      <div class="quiet">
        {policyOf(first)}
        {first.exception && `, excused by ${first.exception}`}
        {more > 0 && ` and ${more} more`}
      </div>
    </>
  );
}

/** With a `policy`, each row quotes that one. */
export function DecisionTable({ decisions, policy }: { decisions: readonly LoggedDecision[]; policy?: string }): VNode {
  const columns: Column<LoggedDecision>[] = [
    ['Time', ({ time }) => <Time time={time} />, 'tight'],
    ['Result', ({ result }) => <ResultBadge result={result} />, 'tight'],
    [
      'Request',
      (decision) => (
        <div class="request">
          <a href={linkTo('decision', { uid: decision.uid })}>{objectOf(decision)}</a>
          <div class="quiet">
            {actionOf(decision)}
            {decision.user && ` by ${decision.user.replace(/^system:serviceaccount:/, '')}`}
          </div>
        </div>
      ),
    ],
    ['Why', (decision) => <Reason decision={decision} policy={policy} />, 'main'],
  ];
  return <Table label="Decisions" rows={decisions} keyOf={({ uid, time }) => `${uid} ${time}`} columns={columns} />;
}
