// Decisions at a terminal.
import { printable } from '@usher/basics';
import type { LoggedDecision, LoggedHook } from './record.ts';

const policyOf = ({ name, configuration }: LoggedHook): string => (configuration ? `${configuration}/${name}` : name);

function objectOf({ operation, kind, subresource, namespace, name, dryRun }: LoggedDecision): string {
  const type = subresource ? `${kind}/${subresource}` : kind;
  return [operation, type, namespace ? `${namespace}/${name}` : name, dryRun && '(dry run)'].filter(Boolean).join(' ');
}

function outcomeOf({ evaluation, action, exception }: LoggedHook): string {
  if (evaluation === 'excepted') return `excused by ${exception}`;
  const effect = { deny: 'denied', warn: 'warned', audit: 'audited', mutate: 'mutated', none: 'ignored' }[action];
  return evaluation === 'error' ? `error, ${effect}` : effect;
}

const NAMED_POLICIES = 3;

export function decisionLine(decision: LoggedDecision): string {
  const { time, result, uid, user, hooks } = decision;
  const policies = [...new Set(hooks.filter(({ action }) => decision.allowed || action === 'deny').map(policyOf))];
  const more = policies.length > NAMED_POLICIES ? ` and ${policies.length - NAMED_POLICIES} more` : '';
  const named = policies.slice(0, NAMED_POLICIES).join(', ') + more;
  const columns = [time.replace(/\.\d+/, ''), result.padEnd(8), uid, objectOf(decision), user && `by ${user}`, named];
  return printable(columns.filter(Boolean).join('  '));
}

export function explainDecision(decision: LoggedDecision): string {
  const { allowed, uid, time, user, version, route, hooks, omittedHooks, warnings = [] } = decision;
  const detail = (label: string, text: string | undefined): string[] => (text ? [`  ${label}${text}`] : []);
  return [
    `${allowed ? 'Allowed' : 'Denied'}: ${objectOf(decision)}`,
    ...detail('User:     ', user),
    ...detail('Time:     ', time),
    ...detail('Version:  ', `${version.replace('sha256:', '').slice(0, 12)}, on /${route}`),
    ...detail('UID:      ', uid),
    ...hooks.flatMap((hook) => [
      '',
      `${policyOf(hook)}${hook.kind ? ` (${hook.kind})` : ''}: ${outcomeOf(hook)}`,
      ...detail('', hook.message),
      ...detail('Binding:     ', hook.binding),
      ...detail('Expression:  ', hook.expression?.replace(/\s+/g, ' ').trim()),
      ...detail('Hint:        ', hook.hint),
    ]),
    ...(omittedHooks ? ['', `${omittedHooks} more were not kept.`] : []),
    ...warnings.flatMap((warning) => ['', `Warning: ${warning}`]),
    ...(decision.result === 'allowed' ? ['', 'No policy objected.'] : []),
  ]
    .map(printable)
    .join('\n');
}
