# Every container needs a memory limit, of 8Gi at most. Ephemeral containers cannot have one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: resource-limits
  annotations:
    usher/workloads: 'true'
    usher/existing-violations: allow
spec:
  matchConstraints:
    resourceRules:
      # Without pods/resize, a running Pod could be given more.
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/resize] }
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    # A limit of zero is no limit.
    - name: unlimited
      expression: >-
        variables.containers.filter(c, sign(quantity(c.?resources.?limits.?memory.orValue('0'))) == 0).map(c, c.name)
    - name: large
      expression: >-
        variables.containers
        .filter(c, quantity(c.?resources.?limits.?memory.orValue('0')).isGreaterThan(quantity('8Gi')))
        .map(c, c.name)
  validations:
    - expression: size(variables.unlimited) == 0
      messageExpression: "'set resources.limits.memory of ' + variables.unlimited.join(', ')"
    - expression: size(variables.large) == 0
      messageExpression: "'lower the memory limit of ' + variables.large.join(', ') + ' to 8Gi'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: resource-limits
spec:
  policyName: resource-limits
  validationActions: [Deny]
