apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: known-registries
  annotations:
    policies.kyverno.io/category: Supply chain
    policies.kyverno.io/severity: high
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods] }
  variables:
    - name: settings
      expression: resource.Get('v1', 'configmaps', object.metadata.namespace, 'registries')
    - name: allowed
      expression: variables.settings.?data.allowed.orValue('registry.example.com').split(',')
  validations:
    - expression: object.spec.containers.all(c, image(c.image).registry() in variables.allowed)
      messageExpression: "'images must come from ' + variables.allowed.join(' or ')"
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata:
  name: legacy
spec:
  policyRefs:
    - { kind: ValidatingPolicy, name: known-registries }
  matchConditions:
    - name: is-legacy
      expression: object.metadata.name.startsWith('legacy-')
