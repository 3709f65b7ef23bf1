import { classificationOf, fullName, type HookDecision, type HookDescription } from '@usher/admission';
import type { Finding, Result } from './report.ts';

const ACTIONS: Partial<Record<HookDecision['action'], string>> = { deny: 'Deny', warn: 'Warn', audit: 'Audit' };

export const headOf = (hook: HookDescription): Pick<Finding, 'policy' | 'category' | 'severity'> => ({
  policy: fullName(hook),
  ...classificationOf(hook),
});

function resultOf({ evaluation, reportsPass }: HookDecision, { report }: HookDescription): Result {
  if (evaluation === 'failed') return report?.scored === false ? 'warn' : 'fail';
  return evaluation === 'passed' || reportsPass ? 'pass' : evaluation === 'error' ? 'error' : 'skip';
}

function messageOf({ evaluation, exception, message }: HookDecision): string | undefined {
  if (evaluation === 'excepted') return `excused by the exception ${exception}${message ? `: ${message}` : ''}`;
  return evaluation === 'skipped' ? 'left out, since its look-up could have side effects' : message;
}

/** With `isConfidential`, the hook may have seen a Secret, so nothing that it evaluated is kept. */
export function findingOf(decision: HookDecision, hook: HookDescription, isConfidential: boolean): Finding {
  const { binding, action, exception } = decision;
  const hidden = { message: decision.message && 'the message is hidden, since a Secret was read', properties: {} };
  const shown = isConfidential ? { ...decision, ...hidden } : decision;
  const properties = {
    ...shown.properties,
    ...(ACTIONS[action] && { action: ACTIONS[action] }),
    ...(exception && { exception }),
  };
  return {
    ...headOf(hook),
    rule: binding,
    result: resultOf(decision, hook),
    message: messageOf(shown),
    properties: Object.keys(properties).length > 0 ? properties : undefined,
  };
}
