import type { ValidationAction } from '@usher/admission';
import type { Action, Constraint } from './types.ts';

export const ACTIONS: Readonly<Record<Action, ValidationAction>> = { deny: 'Deny', warn: 'Warn', dryrun: 'Audit' };

export const POINTS = {
  webhook: 'validation.gatekeeper.sh',
  audit: 'audit.gatekeeper.sh',
  gator: 'gator.gatekeeper.sh',
  generatedPolicy: 'vap.k8s.io',
} as const;

/** Empty if the constraint is scoped to other enforcement points. */
export function actionsAt({ spec }: Constraint, ...points: string[]): ValidationAction[] {
  if (spec.enforcementAction !== 'scoped') return [ACTIONS[spec.enforcementAction]];
  const here = (spec.scopedEnforcementActions ?? []).filter(({ enforcementPoints }) =>
    enforcementPoints?.some(({ name }) => name === '*' || points.includes(name)),
  );
  return [...new Set(here.map(({ action }) => ACTIONS[action]))];
}
