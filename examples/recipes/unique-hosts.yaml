# An Ingress may not take a host that another namespace has. This is in Kyverno's format, which can look up objects.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: unique-hosts
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - { apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [ingresses] }
  variables:
    - name: others
      expression: >-
        resource.List('networking.k8s.io/v1', 'ingresses', '').items.filter(i, i.metadata.namespace != request.namespace)
    # A host that it had before is let be, so that both sides of an old conflict can still be edited and deleted.
    - name: added
      expression: >-
        object.spec.?rules.orValue([]).filter(r, has(r.host)).map(r, r.host)
        .filter(host, oldObject == null || !oldObject.spec.?rules.orValue([]).exists(r, r.?host.orValue('') == host))
    - name: taken
      expression: >-
        variables.added.filter(host,
          variables.others.exists(i, i.spec.?rules.orValue([]).exists(r, r.?host.orValue('') == host)))
  validations:
    - expression: size(variables.taken) == 0
      messageExpression: "'another namespace has ' + variables.taken.join(', ')"
