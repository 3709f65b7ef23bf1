# Images must come from the prefixes in the ConfigMap at the end of this file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allowed-registries
  annotations:
    usher/workloads: 'true'
    usher/existing-violations: allow
spec:
  paramKind: { apiVersion: v1, kind: ConfigMap }
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers] }
  variables:
    - name: prefixes
      expression: params.data.prefixes.split('\n').map(line, line.trim()).filter(line, line != '')
    # The slash keeps registry.example.com.evil.test from passing as registry.example.com.
    - name: refused
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([]))
        .map(c, c.image)
        .filter(image, !variables.prefixes.exists(p, image.startsWith(p.endsWith('/') ? p : p + '/')))
  validations:
    - expression: size(variables.refused) == 0
      messageExpression: "variables.refused.join(', ') + ' must come from ' + variables.prefixes.join(' or ')"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allowed-registries
spec:
  policyName: allowed-registries
  validationActions: [Deny]
  paramRef: { namespace: usher-system, name: allowed-registries, parameterNotFoundAction: Deny }
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: usher-system
  name: allowed-registries
data:
  prefixes: |
    registry.example.com
    ghcr.io/example
