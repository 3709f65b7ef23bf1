---
# Keeps shells out of the namespace `prod`, whatever RBAC grants. It has no opinion on any other request, and the
# control plane never asks for these subresources, so it cannot lock a cluster out.
apiVersion: usher/v1
kind: AuthorizationPolicy
metadata:
  name: no-exec-in-prod
spec:
  matchConditions:
    - name: shell-in-prod
      expression: >-
        has(request.resourceAttributes) && request.resourceAttributes.namespace == 'prod' &&
        request.resourceAttributes.resource == 'pods' && request.resourceAttributes.subresource in ['exec', 'attach']
    - name: not-break-glass
      expression: "!('break-glass' in request.groups)"
  decision: Deny
  reason: Only the break-glass group may open a shell in prod.
