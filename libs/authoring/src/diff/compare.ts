// What differs between two outcomes of one request, and which policy it is due to.
import { fullName, type Decision, type HookDescription } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { canonicalJson, jsonEqual, stringifyJson } from '@usher/json';
import { diff } from '@usher/patch';
import { strongestAction } from '../check/summarize.ts';
import { redactPair } from '../redact.ts';

export const CHANGES = {
  denied: 'newly denied',
  allowed: 'no longer denied',
  'denial-added': 'newly denied by it, but denied before too',
  'denial-removed': 'no longer denied by it, but still denied',
  'denial-changed': 'denied with another message',
  'warning-added': 'newly warned',
  'warning-removed': 'no longer warned',
  'warning-changed': 'warned with another message',
  'audit-added': 'newly audited',
  'audit-removed': 'no longer audited',
  'audit-changed': 'audited differently',
  'patch-added': 'newly patched',
  'patch-removed': 'no longer patched',
  'patch-changed': 'patched differently',
  'call-added': 'newly sent to this webhook',
  'call-removed': 'no longer sent to this webhook',
  'call-changed': 'sent to a webhook that changed',
} as const;

export interface Change {
  policy: string;
  type: keyof typeof CHANGES;
  before: string[];
  after: string[];
}

type Aspect = 'denial' | 'warning' | 'audit' | 'patch' | 'call';
type Effect = [policy: string, aspect: Aspect, text: string];

/** For what no single policy accounts for, such as a warning that names none. */
const CHAIN = '(the chain)';
const ASPECTS = { Deny: 'denial', Warn: 'warning', Audit: 'audit' } as const;

/** All that a caller or the audit log would get, but the patch and the hints in a denial's causes. */
function answerOf({ allowed, status, violations, warnings, auditAnnotations, leftOut }: Decision): string {
  const denials = violations.flatMap(({ hook, binding, actions, message }) =>
    actions.includes('Deny') ? [[fullName(hook), binding, message]] : [],
  );
  return canonicalJson([allowed, { ...status, details: undefined }, denials, warnings, [...auditAnnotations], leftOut]);
}

export function sameOutcome(left: Decision, right: Decision): boolean {
  // A denial carries no patch.
  return answerOf(left) === answerOf(right) && (!left.allowed || jsonEqual(left.object, right.object));
}

/** Where in the chain a hook runs. A denial ends the chain after its place. */
function stageOf(hook: HookDescription | undefined): number {
  return hook ? (hook.phase === 'mutate' ? 0 : 3) + [undefined, 'sandbox', 'dispatcher'].indexOf(hook.runsIn) : -1;
}

function lastStage({ violations }: Decision): number {
  const denial = violations.find(({ actions }) => actions.includes('Deny'));
  return denial ? stageOf(denial.hook) : Infinity;
}

function patchText(request: AdmissionRequest, before: Decision['object'], after: Decision['object']): string {
  return stringifyJson(diff(...redactPair(request, before, after)));
}

/** A stage that one side never reached says nothing about its policies, so `through` is the last that both did. */
function effectsOf(request: AdmissionRequest, outcome: Decision, through: number, withPatches: boolean): Effect[] {
  const reached = (hook: HookDescription | undefined): boolean => stageOf(hook) <= through;
  return [
    ...outcome.violations
      .filter(({ hook }) => reached(hook))
      .map((each): Effect => [fullName(each.hook), ASPECTS[strongestAction(each)], each.message]),
    ...outcome.leftOut
      .filter(reached)
      .map((hook): Effect => [fullName(hook), 'call', `failurePolicy ${hook.failurePolicy}`]),
    ...outcome.trace.flatMap((step): Effect[] =>
      withPatches && step.type === 'mutated'
        ? [[fullName(step.hook), 'patch', patchText(request, step.before, step.after)]]
        : [],
    ),
  ];
}

function changesBetween(before: Effect[], after: Effect[]): Change[] {
  const groups = new Map<string, { policy: string; aspect: Aspect; before: string[]; after: string[] }>();
  for (const [side, effects] of [
    ['before', before],
    ['after', after],
  ] as const) {
    for (const [policy, aspect, text] of effects) {
      const key = `${aspect} ${policy}`;
      if (!groups.has(key)) groups.set(key, { policy, aspect, before: [], after: [] });
      groups.get(key)?.[side].push(text);
    }
  }
  return [...groups.values()]
    .filter((group) => !jsonEqual(group.before, group.after))
    .map(({ aspect, ...group }) => ({
      ...group,
      type: `${aspect}-${!group.before.length ? 'added' : !group.after.length ? 'removed' : 'changed'}`,
    }));
}

/** The answer as a client gets it, under the policy that each part names, if it names one. */
function answerEffects(request: AdmissionRequest, outcome: Decision): Effect[] {
  const { status, warnings, auditAnnotations, object, violations } = outcome;
  const named = (text: string): string =>
    violations.map(({ hook }) => fullName(hook)).find((name) => text.includes(name)) ?? CHAIN;
  const denial = status && `${status.code} ${status.reason}: ${status.message}`;
  return [
    denial ? [named(denial), 'denial', denial] : [CHAIN, 'patch', patchText(request, request.object ?? null, object)],
    ...warnings.map((text): Effect => [named(text), 'warning', text]),
    ...[...auditAnnotations].map(([key, value]): Effect => [key.split('/')[0] ?? CHAIN, 'audit', `${key}: ${value}`]),
  ];
}

/** For traced outcomes that are not the same. Gives at least one change. */
export function compareOutcomes(request: AdmissionRequest, before: Decision, after: Decision): Change[] {
  const through = Math.min(lastStage(before), lastStage(after));
  const withPatches = before.allowed && after.allowed && !jsonEqual(before.object, after.object);
  const changes = changesBetween(
    effectsOf(request, before, through, withPatches),
    effectsOf(request, after, through, withPatches),
  );
  if (!changes.length) changes.push(...changesBetween(answerEffects(request, before), answerEffects(request, after)));
  if (!changes.length) {
    // What differs is hidden, as a Secret's values are, or only a detail.
    changes.push({
      policy: CHAIN,
      type: withPatches ? 'patch-changed' : after.allowed ? 'call-changed' : 'denial-changed',
      before: [],
      after: [],
    });
  }
  return changes.map((change) => {
    if (change.type === 'denial-added' && before.allowed) return { ...change, type: 'denied' };
    return change.type === 'denial-removed' && after.allowed ? { ...change, type: 'allowed' } : change;
  });
}
