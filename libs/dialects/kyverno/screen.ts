// What comes before a policy's own work: its exceptions, then its match conditions.
import { isError } from '@usher/cel';
import type { Activation } from './activation.ts';
import { compileException, type CompiledSpec, type Condition } from './compile.ts';
import type { Policy, PolicyException } from './types.ts';

/** A PolicyException, compiled for one policy. */
export interface Excuse {
  /** As Kyverno names it: `namespace/name`. */
  readonly name: string;
  readonly spec: PolicyException['spec'];
  readonly conditions: readonly Condition[];
  readonly expires: number;
  readonly priority: number;
}

export type Screened =
  | { readonly type: 'skipped'; readonly reason: string }
  | { readonly type: 'excepted'; readonly by: readonly Excuse[] }
  | { readonly type: 'error'; readonly message: string };

export const qualifiedName = ({ metadata: { namespace, name } }: Policy | PolicyException): string =>
  namespace ? `${namespace}/${name}` : name;

/** `exceptions` are those that refer to the policy. */
export function excusesFor(policy: Policy, exceptions: readonly PolicyException[]): Excuse[] {
  return exceptions.map((exception) => ({
    name: qualifiedName(exception),
    spec: exception.spec,
    conditions: compileException(exception, policy.kind),
    expires: exception.spec.expiresAt ? Date.parse(exception.spec.expiresAt) : Infinity,
    priority: Math.max(0, Number(exception.metadata.labels?.['polex.kyverno.io/priority']) || 0),
  }));
}

/** The one whose `reportResult` counts. */
export function foremost(excuses: readonly Excuse[]): Excuse {
  return excuses.reduce((best, each) => (each.priority > best.priority ? each : best));
}

/** Undefined when all hold. A false one outranks another's error. */
function unmet(activation: Activation, conditions: readonly Condition[]): Screened | undefined {
  let errors: string[] | undefined;
  for (const { name, expression } of conditions) {
    const result = activation.evaluate(expression.compilation);
    if (result === false) return { type: 'skipped', reason: `matchCondition "${name}" is false` };
    if (result !== true) (errors ??= []).push(isError(result) ? result.message : 'the result is not a bool');
  }
  return errors && { type: 'error', message: errors.join('; ') };
}

const isWhole = ({ spec }: Excuse): boolean => !spec.images && !spec.allowedValues;

function applyExcuses(
  activation: Activation,
  excuses: readonly Excuse[],
  ignoresErrors: boolean,
): Screened | undefined {
  const matched: Excuse[] = [];
  for (const excuse of excuses) {
    if (excuse.expires < Infinity && excuse.expires <= activation.surroundings.now()) continue;
    const found = unmet(activation, excuse.conditions);
    if (!found) matched.push(excuse);
    else if (found.type === 'error' && !ignoresErrors && !matched.some(isWhole)) return found;
  }
  if (matched.some(isWhole)) return { type: 'excepted', by: matched };
  activation.exceptions = {
    allowedImages: matched.flatMap(({ spec }) => spec.images ?? []),
    allowedValues: matched.flatMap(({ spec }) => spec.allowedValues ?? []),
  };
  return undefined;
}

/** Undefined when the policy is to run. With `ignoresErrors`, an exception that errs merely does not apply. */
export function screen(
  activation: Activation,
  spec: CompiledSpec,
  excuses: readonly Excuse[],
  ignoresErrors: boolean,
): Screened | undefined {
  const excused = excuses.length > 0 ? applyExcuses(activation, excuses, ignoresErrors) : undefined;
  return excused ?? unmet(activation, spec.conditions);
}
