# No shell in a namespace with the label environment=production, but for the group break-glass.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: no-exec
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: { environment: production }
    resourceRules:
      # In a CONNECT, `object` is the request's options, such as PodExecOptions, and not the Pod.
      - { apiGroups: [''], apiVersions: [v1], operations: [CONNECT], resources: [pods/exec, pods/attach] }
      # kubectl debug runs its command by adding a container.
      - { apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers] }
  validations:
    - expression: "'break-glass' in request.userInfo.groups"
      messageExpression: "'only the group break-glass may enter ' + request.name + ' in production'"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: no-exec
spec:
  policyName: no-exec
  validationActions: [Deny]
