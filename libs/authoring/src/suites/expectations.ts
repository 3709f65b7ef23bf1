// Each function gives the ways in which what happened is not what a case expects.
import { fullName, type HookDescription } from '@usher/admission';
import type { Verdict } from '@usher/authorization';
import { shortened } from '@usher/basics';
import { getOwn, isJsonObject, jsonEqual, stringifyJson, type Json } from '@usher/json';
import { formatPath, type Path } from '@usher/manifests';
import type { Judgement } from '../check/judge.ts';
import { redactPair } from '../redact.ts';
import type { Expectation } from './suite.ts';

const DECISIONS = { Allow: 'allow', Deny: 'deny', NoOpinion: 'no-opinion' } as const;

type Show = (value: Json | undefined) => string;
const show: Show = (value) => (value === undefined ? 'nothing' : shortened(stringifyJson(value)));

/** Maps may have more keys than expected, and lists of maps more items. Anything else must be equal. */
export function mismatches(expected: Json, actual: Json | undefined, path: Path, shown = show): string[] {
  if (isJsonObject(expected) && isJsonObject(actual)) {
    return Object.entries(expected).flatMap(([key, value]) =>
      mismatches(value, getOwn(actual, key), [...path, key], shown),
    );
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length && expected.every(isJsonObject)) {
    let next = 0;
    return expected.flatMap((item, index) => {
      const found = actual.findIndex((each, i) => i >= next && !mismatches(item, each, path, shown).length);
      if (found >= 0) next = found + 1;
      // The item of the same name is the one that was meant.
      const meant = actual.slice(next).find((each) => isJsonObject(each) && each.name === item.name);
      return found >= 0 ? [] : mismatches(item, meant ?? actual[next], [...path, index], shown);
    });
  }
  if (jsonEqual(expected, actual ?? null)) return [];
  return [`${formatPath(path)}: expected ${shown(expected ?? undefined)}, got ${shown(actual)}`];
}

function fieldFailures(expected: Json | undefined, judgement: Judgement | undefined, field: string): string[] {
  if (expected === undefined) return [];
  if (!judgement) return [`${field}: the object creates no Pod`];
  const {
    request,
    outcome: { object },
  } = judgement;
  const holdsSecrets = redactPair(request, object, object)[0] !== object;
  return mismatches(
    expected,
    object,
    [field],
    holdsSecrets ? (value) => (value === undefined ? 'nothing' : 'a hidden value') : show,
  );
}

function warningFailures(expected: readonly string[], warnings: readonly string[]): string[] {
  return [
    ...expected
      .filter((part) => !warnings.some((text) => text.includes(part)))
      .map((part) => `expected a warning with ${show(part)}`),
    ...warnings
      .filter((text) => !expected.some((part) => text.includes(part)))
      .map((text) => `unexpected warning: ${text}`),
  ];
}

/** With `hooks`, only their denials, warnings and mutations count. */
export function admissionFailures(
  expect: Expectation,
  [own, pod]: [Judgement, Judgement?],
  hooks?: HookDescription[],
): string[] {
  const counts = (hook: HookDescription | undefined): boolean => !hooks || (!!hook && hooks.includes(hook));
  const outcomes = pod ? [own.outcome, pod.outcome] : [own.outcome];
  const violations = outcomes.flatMap((outcome) => outcome.violations);
  const steps = outcomes.flatMap(({ trace }) => trace).filter(({ hook }) => counts(hook));
  const denials = violations.filter(({ hook, actions }) => counts(hook) && actions.includes('Deny'));
  const others = violations.filter(({ hook }) => !counts(hook)).map(({ hook }) => `'${fullName(hook)}'`);
  const warnings = outcomes
    .flatMap((outcome) => outcome.warnings)
    .filter((text) => !others.some((name) => text.includes(name)));
  const messages = hooks ? [] : outcomes.flatMap(({ status }) => status?.message ?? []);
  const failures: string[] = [];

  const denied = hooks ? denials.length > 0 : outcomes.some(({ allowed }) => !allowed);
  const verdict = denied ? 'deny' : 'allow';
  if (verdict !== expect.verdict) failures.push(`expected ${expect.verdict}, got ${verdict}`);
  else if (hooks && !steps.length && !denials.length)
    failures.push('the policy was never reached: an earlier stage denied');
  const { message } = expect;
  if (message && ![...messages, ...denials.map((denial) => denial.message)].some((text) => text.includes(message))) {
    failures.push(`expected a denial with ${show(message)}`);
  }
  // An expression that breaks denies too, and would pass for one that works.
  if (!message && verdict === expect.verdict && denials.length && denials.every(({ cause }) => cause === 'error')) {
    failures.push('the denial comes from an error; if that is meant, expect its message');
  }
  if (expect.warnings) failures.push(...warningFailures(expect.warnings, warnings));
  const mutated = steps.some(({ type }) => type === 'mutated');
  if (expect.mutated === !mutated)
    failures.push(mutated ? 'expected no mutation, got one' : 'expected a mutation, got none');
  return [...failures, ...fieldFailures(expect.object, own, 'object'), ...fieldFailures(expect.pod, pod, 'pod')];
}

export function authorizationFailures(
  { verdict, message }: Expectation,
  { decision, reason, error }: Verdict,
): string[] {
  const said = [reason, error?.message].filter(Boolean).join('; ');
  if (DECISIONS[decision] !== verdict) return [`expected ${verdict}, got ${DECISIONS[decision]}${said && `: ${said}`}`];
  if (message) return said.includes(message) ? [] : [`expected a reason with ${show(message)}, got ${show(said)}`];
  return error ? [`the verdict comes from an error; if that is meant, expect its message: ${error.message}`] : [];
}
