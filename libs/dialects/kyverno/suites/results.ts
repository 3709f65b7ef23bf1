// What Kyverno would call a policy's result, and how its CLI compares a patched object.
import type { Decision, HookDescription } from '@usher/admission';
import type { KubeObject } from '@usher/api';
import { isJsonObject, stringifyJson, type Json } from '@usher/json';
import { diff } from '@usher/patch';
import { Activation, type Surroundings } from '../activation.ts';
import { compileSpec } from '../compile.ts';
import { excusesFor, foremost, screen } from '../screen.ts';
import type { PolicyException, ValidatingPolicy } from '../types.ts';
import { firstObjection } from '../validate.ts';
import type { Result } from './format.ts';

export interface Finding {
  /** Undefined when the policy's rules and selectors do not match. */
  readonly result: Result | undefined;
  readonly message?: string | undefined;
}

export function findingOf(hook: HookDescription, { hooks, trace }: Decision): Finding {
  const own = hooks.filter((each) => each.hook === hook);
  const { evaluation, action, message, reportsPass } = own.find((each) => each.evaluation !== 'passed') ?? own[0] ?? {};
  if (evaluation === 'passed') return { result: 'pass' };
  if (evaluation === 'failed') return { result: hook.report?.scored === false ? 'warn' : 'fail', message };
  if (evaluation === 'excepted') return { result: reportsPass ? 'pass' : 'skip', message };
  if (evaluation === 'error')
    return { result: action === 'none' && hook.phase === 'validate' ? 'skip' : 'error', message };
  const reason = trace.flatMap((step) => (step.hook === hook && step.type === 'skipped' ? step.reason : [])).at(-1);
  return { result: reason?.startsWith('matchCondition') ? 'skip' : undefined, message: reason };
}

function refuse(): never {
  throw new Error('a policy in the mode JSON looks nothing up');
}

/** A policy in the mode JSON judges any document, and no request. */
export function judgePayload(
  policy: ValidatingPolicy,
  exceptions: readonly PolicyException[],
  payload: Json,
  now: () => number,
): Finding {
  const lookups = {
    kind: refuse,
    get: refuse,
    list: refuse,
    authorize: refuse,
    http: refuse,
    imageData: refuse,
    namespace: refuse,
  };
  const surroundings: Surroundings = { ...lookups, now, spend() {} };
  const activation = new Activation({ object: payload } as never, surroundings);
  const spec = compileSpec(policy.kind, policy.spec);
  activation.begin(spec, policy);
  const screened = screen(activation, spec, excusesFor(policy, exceptions), false);
  if (screened?.type === 'error') return { result: 'error', message: screened.message };
  if (screened) return { result: screened.type === 'excepted' ? foremost(screened.by).spec.reportResult : 'skip' };
  const objection = firstObjection(activation, spec);
  return { result: objection ? (objection.cause === 'error' ? 'error' : 'fail') : 'pass', message: objection?.message };
}

/** Without nulls and empty collections, at any depth. */
function tidy(value: Json): Json {
  if (Array.isArray(value)) {
    const items = value.map(tidy).filter((item) => item !== null);
    return items.length > 0 ? items : null;
  }
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).flatMap(([key, each]) =>
    [[key, tidy(each)] as const].filter(([, kept]) => kept !== null),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : null;
}

export function patchFailures(expected: KubeObject, actual: Json): string[] {
  return diff(tidy(expected as unknown as Json), tidy(actual)).map((step) => {
    const shown = expected.kind === 'Secret' || !('value' in step) ? 'a hidden value' : stringifyJson(step.value);
    return step.op === 'remove'
      ? `the patched object lacks ${step.path}`
      : `the patched object has ${shown} at ${step.path}, which is not expected`;
  });
}
