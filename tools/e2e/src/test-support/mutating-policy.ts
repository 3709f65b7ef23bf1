import { documents, POD_RULE } from '@usher/testing';

/** The text of a static mutating policy on Pods, and of its binding. `spec` overrides the policy's. */
export function mutatingPolicy(name, mutations, spec = {}) {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: `${name}.static.k8s.io` } };
  const defaults = { matchConstraints: { resourceRules: [POD_RULE] }, reinvocationPolicy: 'Never' };
  return documents(
    { ...head, kind: 'MutatingAdmissionPolicy', spec: { ...defaults, mutations, ...spec } },
    { ...head, kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: head.metadata.name } },
  );
}
