import { didYouMean, quote, STATIC_SUFFIX, type CheckContext, type Problem, type Resource } from '@usher/manifests';
import { ofKind } from './resources.ts';

/** Searching for a near name takes time in proportion to the number of policies. */
const MAX_SUGGESTIONS = 10;

/** A binding needs its policy in the same source, and a policy does nothing without a binding. */
export function* checkBindings(resources: readonly Resource[], context: CheckContext): Iterable<Problem> {
  const { tier, unreadNames } = context;
  const source = tier === 'static' ? 'the manifest directory' : 'the repository';
  let suggestions = 0;
  for (const kind of ['ValidatingAdmissionPolicy', 'MutatingAdmissionPolicy'] as const) {
    const policies = ofKind(resources, kind);
    const names = new Set(policies.map(({ metadata }) => metadata.name));
    const bound = new Set<string>();
    for (const binding of ofKind(resources, `${kind}Binding` as const)) {
      const { policyName } = binding.spec;
      bound.add(policyName);
      const isReported = !policyName || (tier === 'static' && !policyName.endsWith(STATIC_SUFFIX));
      if (names.has(policyName) || unreadNames.has(policyName) || isReported) continue;
      const message = `binding ${quote(binding.metadata.name)} references policy ${quote(policyName)} which does not exist in ${source}`;
      const hint =
        suggestions++ < MAX_SUGGESTIONS && policyName.length < 256 ? didYouMean(policyName, names) : undefined;
      yield context.error(binding, ['spec', 'policyName'], message, hint);
    }
    for (const policy of policies) {
      const { name } = policy.metadata;
      if (!context.isValid(policy) || bound.has(name) || unreadNames.has(name)) continue;
      const hint = `add a ${kind}Binding whose spec.policyName is this name`;
      yield context.warning(policy, ['metadata', 'name'], 'no binding names this policy, so it does nothing', hint);
    }
  }
}
