# Guards every admission policy, binding and webhook configuration that has the label usher/protected=true.
# Only members of usher:break-glass may change or delete one. See docs/authorization.md for the limits.
apiVersion: usher/v1
kind: AuthorizationPolicy
metadata:
  name: protect-admission-objects
spec:
  matchConditions:
    - name: admission-object
      expression: >-
        has(request.resourceAttributes) &&
        request.resourceAttributes.group == 'admissionregistration.k8s.io' &&
        request.resourceAttributes.resource in [
          'validatingadmissionpolicies', 'validatingadmissionpolicybindings',
          'mutatingadmissionpolicies', 'mutatingadmissionpolicybindings',
          'validatingwebhookconfigurations', 'mutatingwebhookconfigurations'
        ]
    - name: change
      expression: >-
        has(request.resourceAttributes) &&
        request.resourceAttributes.verb in ['update', 'patch', 'delete', 'deletecollection']
    # kube-controller-manager writes a policy's type-checking results to its status, which cannot change the rest.
    - name: not-status
      expression: has(request.resourceAttributes) && request.resourceAttributes.subresource != 'status'
    - name: not-break-glass
      expression: "!('usher:break-glass' in request.groups)"
    - name: protected
      expression: oldObject != null && oldObject.metadata.?labels[?'usher/protected'].orValue('') == 'true'
  decision: Deny
  reason: This object is protected. Only the group usher:break-glass may change or delete it.
---
# Without this, a cluster-admin gets past every rule here with kubectl --as-group.
apiVersion: usher/v1
kind: AuthorizationPolicy
metadata:
  name: protect-exempt-groups
spec:
  matchConditions:
    - name: impersonates-exempt-group
      expression: >-
        has(request.resourceAttributes) &&
        request.resourceAttributes.verb.startsWith('impersonate') &&
        request.resourceAttributes.resource == 'groups' &&
        request.resourceAttributes.name in ['system:masters', 'usher:break-glass']
    - name: not-break-glass
      expression: "!('usher:break-glass' in request.groups)"
  decision: Deny
  reason: The groups system:masters and usher:break-glass cannot be impersonated.
