# Only the group break-glass may delete what has the label usher/protected=true, or take the label off.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: protected-objects
spec:
  matchConstraints:
    # A selector matches the old object or the new one.
    objectSelector:
      matchLabels: { usher/protected: 'true' }
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [UPDATE, DELETE]
        # A write to a subresource can change the labels too.
        resources:
          [namespaces, namespaces/status, namespaces/finalize, persistentvolumeclaims, persistentvolumeclaims/status]
  matchConditions:
    - name: not-break-glass
      expression: "!('break-glass' in request.userInfo.groups)"
  validations:
    # In a DELETE, `object` is null.
    - expression: object != null && object.metadata.?labels[?'usher/protected'].orValue('') == 'true'
      message: only the group break-glass may delete this or remove its label usher/protected
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: protected-objects
spec:
  policyName: protected-objects
  validationActions: [Deny]
