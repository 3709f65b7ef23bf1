import type { Dialect } from '@usher/admission';
import { authorizationPoliciesOf, authorizationPolicy } from './authorization-policy.ts';
import { checkExceptions, describeExceptions, exception } from './exception.ts';

/** Usher's own kinds. None of them is an admission hook. */
export const usher: Dialect = {
  name: 'usher',
  kinds: [authorizationPolicy, exception],
  otherKinds: { TestSuite: null },
  misplaced: { TestSuite: 'move it to a subdirectory, such as tests/' },
  check: checkExceptions,
  hooks: () => [],
  exceptions: describeExceptions,
  otherRules: (resources) =>
    authorizationPoliciesOf({ resources }).map(({ kind, metadata, spec }) => ({
      kind,
      name: metadata.name,
      traits: [spec.decision],
      messages: spec.reason ? [spec.reason] : [],
    })),
  compile: async () => [],
};
