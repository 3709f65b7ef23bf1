import type { HookDecision, HookDescription, Violation } from '@usher/admission';
import { hasResult, RESULTS, type Case, type Circumstances, type LoggedHook } from './record.ts';

type Hook = Pick<HookDescription, 'name' | 'plugin'> & Partial<HookDescription>;
export type Finding = Omit<HookDecision, 'hook'> & { readonly hook: Hook | undefined };

/** Which hooks may have seen a Secret's data. `guests` are Wasm policies, whose look-ups an evaluator cannot see. */
export type SecretSight = 'all' | 'guests' | 'none';

/** A review as the evaluator saw it, with its texts whole. */
export interface Sighting extends Circumstances {
  readonly findings: readonly Finding[];
  readonly warnings: readonly string[];
  readonly violations: readonly Violation[];
  readonly secrets: SecretSight;
}

/** With these, a case stays under half a megabyte whatever its characters are, and so fits one message of NATS. */
const MAX_HOOKS = 200;
const MAX_WARNINGS = 20;
const MAX_NAME_LENGTH = 320;
const MAX_TEXT_LENGTH = 4096;
const LENGTH_OF_ALL_TEXTS = 40_000;

export const HIDDEN = '(hidden, since it may quote a Secret)';

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** A review's fields are the caller's, and may be of any type or size. */
export const shortName = (name: unknown): string => (typeof name === 'string' ? cut(name, MAX_NAME_LENGTH) : '');

function maySeeSecret(secrets: SecretSight, hook: Hook | undefined): boolean {
  return secrets === 'all' || (secrets === 'guests' && hook?.runsIn === 'sandbox');
}

/** A policy can cut up or encode a value, so only a message that stands in it word for word is known to be safe. */
function isAsWritten(hook: Hook | undefined, message: string): boolean {
  return hook?.messages?.includes(message) ?? false;
}

/** The gravest survive a cut. */
function within(findings: readonly Finding[]): readonly Finding[] {
  if (findings.length <= MAX_HOOKS) return findings;
  return findings.toSorted((a, b) => Number(b.action === 'deny') - Number(a.action === 'deny')).slice(0, MAX_HOOKS);
}

export function caseOf(sighting: Sighting): Case {
  const { findings, warnings: allWarnings, violations, secrets } = sighting;
  const kept = within(findings);
  const isOwn = (warning: string): boolean => !kept.some(({ message }) => message && warning.includes(message));
  const ownWarnings = findings === kept ? allWarnings.slice(0, MAX_HOOKS + MAX_WARNINGS).filter(isOwn) : [];
  const share = Math.min(MAX_TEXT_LENGTH, Math.floor(LENGTH_OF_ALL_TEXTS / (kept.length + MAX_WARNINGS)));

  function logged({ hook, binding, evaluation, action, message, exception }: Finding): LoggedHook {
    const { expression, hint } = violations.find((each) => each.hook === hook && each.message === message) ?? {};
    const isConfidential = maySeeSecret(secrets, hook);
    return {
      name: hook?.name ?? 'usher',
      kind: hook?.plugin,
      configuration: hook?.configuration,
      binding,
      evaluation,
      action,
      message: message && (isConfidential && !isAsWritten(hook, message) ? HIDDEN : cut(message, share)),
      exception,
      expression: expression && cut(expression, share / 2),
      hint: hint && !isConfidential ? cut(hint, share / 2) : undefined,
    };
  }

  // A warning does not say whose it is.
  const warnings = ownWarnings.slice(0, MAX_WARNINGS).map((text) => (secrets === 'none' ? cut(text, share) : HIDDEN));
  const { version, route, operation, kind, subresource, namespace, user, dryRun, allowed } = sighting;
  const outcome = { allowed, hooks: kept.map(logged), warnings: warnings.length > 0 ? warnings : undefined };
  // Spreading would cost more than all the rest.
  return {
    version,
    route,
    operation,
    kind,
    subresource,
    namespace,
    user,
    dryRun,
    allowed,
    result: RESULTS.find((result) => hasResult(outcome, result)) ?? 'allowed',
    hooks: outcome.hooks,
    omittedHooks: findings.length - kept.length || undefined,
    warnings: outcome.warnings,
  };
}

const sameFinding = (a: Finding, b: Finding | undefined): boolean =>
  a.hook === b?.hook &&
  a.binding === b?.binding &&
  a.evaluation === b?.evaluation &&
  a.action === b.action &&
  a.exception === b.exception &&
  a.message === b.message;

/** Whether both make the same case. It costs a fraction of making one. */
export function sameCase(a: Sighting, b: Sighting): boolean {
  return (
    a.namespace === b.namespace &&
    a.user === b.user &&
    a.kind === b.kind &&
    a.subresource === b.subresource &&
    a.operation === b.operation &&
    a.route === b.route &&
    a.version === b.version &&
    a.allowed === b.allowed &&
    a.dryRun === b.dryRun &&
    a.secrets === b.secrets &&
    a.findings.length === b.findings.length &&
    a.findings.every((finding, index) => sameFinding(finding, b.findings[index])) &&
    a.warnings.length === b.warnings.length &&
    a.warnings.every((warning, index) => warning === b.warnings[index])
  );
}
