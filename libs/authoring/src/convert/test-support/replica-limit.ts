/** A policy with a parameter, as a cluster would hold it: at most three replicas, unless the name is exempt. */
export const REPLICA_LIMIT = `apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: default}
data: {replicas: '3', exempt: big, note: 'it''s "quoted" \\ params'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replica-limit}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  matchConditions:
  - {name: not-exempt, expression: object.metadata.name != params.data.exempt}
  variables:
  - {name: most, expression: int(params.data.replicas)}
  validations:
  - expression: object.spec.replicas <= variables.most
    messageExpression: "'at most ' + string(params.data.replicas) + ': ' + string(params.data.note)"
  - expression: object.spec.replicas > 0 || has(params.data.allowZero)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replica-limit}
spec:
  policyName: replica-limit
  validationActions: [Deny]
  paramRef: {name: limits, namespace: default, parameterNotFoundAction: Deny}
`;

/** Deployments, each with the message that denies it. */
export const DEPLOYMENTS = (
  [
    ['web', 3, undefined],
    ['big', 9, undefined],
    ['web', 4, `at most 3: it's "quoted" \\ params`],
    ['web', 0, 'failed expression: object.spec.replicas > 0 || has(params.data.allowZero)'],
  ] as const
).map(([name, replicas, denial]) => ({
  denial,
  object: {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'default' },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: 'app:1' }] } },
    },
  },
}));

/** Static manifests of the kinds that the Pod rules of the fixtures lack. The webhook matches no request. */
export const OTHER_KINDS = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: label.static.k8s.io}
spec: {policyName: label.static.k8s.io}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: label.static.k8s.io, labels: {enabled: 'on'}}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [limitranges]}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hook.static.k8s.io}
webhooks:
- name: hook.example.com
  clientConfig: {url: 'https://127.0.0.1:9443/'}
  rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]
  sideEffects: None
  admissionReviewVersions: [v1]
`;
