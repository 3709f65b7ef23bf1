// Which exceptions refer to which policies. A reference has no namespace, so it may mean several.
import { addToGroup } from '@usher/basics';
import type { Resource } from '@usher/manifests';
import type { Policy, PolicyException } from './types.ts';

export interface References {
  readonly policies: readonly Policy[];
  readonly exceptions: readonly PolicyException[];
  exceptionsOf(policy: Policy): readonly PolicyException[];
  policiesNamed(reference: { kind: string; name: string }): readonly Policy[];
}

export function referencesAmong(resources: readonly Resource[]): References {
  const isException = ({ kind }: Resource): boolean => kind === 'PolicyException';
  const policies = resources.filter((each) => !isException(each)) as unknown as Policy[];
  const exceptions = resources.filter(isException) as unknown as PolicyException[];

  const byName = new Map<string, Policy[]>();
  for (const policy of policies) {
    const key = `${policy.kind}/${policy.metadata.name}`;
    addToGroup(byName, key, policy);
  }
  const policiesNamed: References['policiesNamed'] = ({ kind, name }) => byName.get(`${kind}/${name}`) ?? [];

  const byPolicy = new Map<Policy, PolicyException[]>();
  for (const exception of exceptions) {
    for (const policy of new Set(exception.spec.policyRefs?.flatMap(policiesNamed))) {
      addToGroup(byPolicy, policy, exception);
    }
  }
  return { policies, exceptions, policiesNamed, exceptionsOf: (policy) => byPolicy.get(policy) ?? [] };
}
