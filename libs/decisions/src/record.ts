// What the log keeps of a review. It is a view of the decision, and never holds an object.
import type { HookDecision } from '@usher/admission';

export interface LoggedHook extends Pick<HookDecision, 'evaluation' | 'action' | 'binding' | 'exception'> {
  /** As its denials give it. `usher` when the engine itself objects. */
  readonly name: string;
  readonly kind?: string;
  /** A webhook's configuration. */
  readonly configuration?: string;
  readonly message?: string;
  readonly expression?: string;
  readonly hint?: string;
}

/** From the gravest down. */
export const RESULTS = ['denied', 'error', 'warned', 'audited', 'excepted', 'mutated', 'allowed'] as const;
export type Result = (typeof RESULTS)[number];

/** Who asked for what, and the answer. */
export interface Circumstances {
  readonly version: string;
  readonly route: string;
  /** A verb, for authorization. */
  readonly operation: string;
  /** A resource, for authorization. */
  readonly kind: string;
  readonly subresource?: string | undefined;
  readonly namespace: string;
  readonly user: string;
  readonly dryRun?: true | undefined;
  readonly allowed: boolean;
}

/** All that a controller's retries, or the Pods of one workload, have in common. */
export interface Case extends Circumstances {
  /** The gravest that applies. */
  readonly result: Result;
  /** Every hook that did more than pass. */
  readonly hooks: readonly LoggedHook[];
  /** How many more there were. */
  readonly omittedHooks?: number;
  /** Those that belong to no failure. */
  readonly warnings?: readonly string[];
}

export interface LoggedDecision extends Case {
  readonly uid: string;
  readonly time: string;
  readonly name: string;
}

export function hasResult(
  { allowed, hooks, warnings }: Pick<Case, 'allowed' | 'hooks' | 'warnings'>,
  result: Result,
): boolean {
  switch (result) {
    case 'denied':
      return !allowed;
    case 'allowed':
      return allowed;
    case 'error':
    case 'excepted':
      return hooks.some(({ evaluation }) => evaluation === result);
    case 'warned':
      return warnings !== undefined || hooks.some(({ action }) => action === 'warn');
    case 'audited':
      return hooks.some(({ action }) => action === 'audit');
    case 'mutated':
      return hooks.some(({ action }) => action === 'mutate');
  }
}
