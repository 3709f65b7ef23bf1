---
# Warns about images that can change between two pulls. Change Warn to Deny once `usher diff` shows who would be hit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pinned-images.static.k8s.io
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    # A digest has a colon too. A registry's port does not count, because a slash follows it.
    - name: unpinned
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]))
        .map(c, c.image)
        .filter(image, image.endsWith(':latest') || !image.matches(':[^/]+$'))
  validations:
    - expression: size(variables.unpinned) == 0
      messageExpression: "'give these images a version or a digest: ' + variables.unpinned.join(', ')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pinned-images.static.k8s.io
spec:
  policyName: pinned-images.static.k8s.io
  validationActions: [Warn]
