import { stringifyYaml } from '@usher/manifests';
import { loadText } from '../../configuration.ts';

export const RULE = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };

const head = (kind: string, name: string) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
  metadata: { name: `${name}.static.k8s.io` },
});

export const policy = (spec: object = {}, name = 'a') => ({
  ...head('ValidatingAdmissionPolicy', name),
  spec: { matchConstraints: { resourceRules: [RULE] }, validations: [{ expression: 'true' }], ...spec },
});

export const binding = (spec: object = {}, name = 'a') => ({
  ...head('ValidatingAdmissionPolicyBinding', name),
  spec: { policyName: `${name}.static.k8s.io`, validationActions: ['Deny'], ...spec },
});

export const mutatingPolicy = (spec: object = {}, name = 'a') => ({
  ...head('MutatingAdmissionPolicy', name),
  spec: {
    matchConstraints: { resourceRules: [RULE] },
    reinvocationPolicy: 'Never',
    mutations: [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression: 'Object{}' } }],
    ...spec,
  },
});

export const webhooks = (webhook: object = {}, kind = 'ValidatingWebhookConfiguration') => ({
  ...head(kind, 'a'),
  webhooks: [
    {
      name: 'check.example.com',
      clientConfig: { url: 'https://127.0.0.1:9443/check' },
      rules: [RULE],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      ...webhook,
    },
  ],
});

export const wasmPolicy = (spec: object = {}, kind = 'ClusterAdmissionPolicy', metadata: object = { name: 'a' }) => ({
  apiVersion: 'policies.kubewarden.io/v1',
  kind,
  metadata,
  spec: { module: 'file:///policy.wasm', rules: [RULE], ...spec },
});

export const authorizationPolicy = (spec: object = {}) => ({
  apiVersion: 'usher/v1',
  kind: 'AuthorizationPolicy',
  metadata: { name: 'a' },
  spec: { matchConditions: [{ name: 'jane', expression: "request.user == 'jane'" }], decision: 'Deny', ...spec },
});

export const yaml = (...objects: object[]) =>
  objects.map((each) => stringifyYaml(JSON.parse(JSON.stringify(each)))).join('---\n');

export async function problemsOf(text: string, severity = 'error') {
  return (await loadText(text)).problems.filter((problem) => problem.severity === severity);
}
