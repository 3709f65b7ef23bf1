// The flags that bear on every policy, and their form in a configuration.
import type { DialectFlag } from '@usher/admission';
import type { PolicyDefaults } from '@usher/manifests';
import { ENTRIES, type DialectSettings } from './list.ts';

/** Named as commander names the flags. */
export interface Treatment extends DialectSettings {
  /** The defaults of `usher/workloads` and `usher/existing-violations`. */
  workloads?: boolean;
  existingViolations?: 'allow' | 'deny';
}

export const DIALECT_FLAGS: readonly DialectFlag[] = ENTRIES.flatMap(({ flags = [] }) => flags);

export const DEFAULTS_FIELDS = ['workloads', 'existingViolations', ...DIALECT_FLAGS.map(({ setting }) => setting)];

/** Only what departs from the defaults, so that naming one does not change the version. */
export function defaultsOf(treatment: Treatment): PolicyDefaults {
  const { workloads, existingViolations } = treatment;
  const settings = DIALECT_FLAGS.flatMap(({ setting, choices }) => {
    const value = treatment[setting as keyof DialectSettings];
    return value === undefined || value === choices[0] ? [] : [[setting, value] as const];
  });
  return {
    ...(workloads && { workloads }),
    ...(existingViolations === 'allow' && { existingViolations }),
    ...Object.fromEntries(settings),
  };
}
