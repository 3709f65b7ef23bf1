# Guards the webhook configurations named usher, which send requests to Usher, whatever their labels.
apiVersion: usher/v1
kind: AuthorizationPolicy
metadata:
  name: protect-usher-registration
spec:
  matchConditions:
    - name: changes-webhook-configuration
      expression: >-
        has(request.resourceAttributes) &&
        request.resourceAttributes.group == 'admissionregistration.k8s.io' &&
        request.resourceAttributes.resource in ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'] &&
        request.resourceAttributes.verb in ['update', 'patch', 'delete', 'deletecollection']
    - name: not-break-glass
      expression: "!('usher:break-glass' in request.groups)"
    # Only a bulk delete names no object, so only it costs a read.
    - name: ushers-own
      expression: >-
        request.resourceAttributes.verb == 'deletecollection'
          ? oldObject.metadata.name == 'usher'
          : request.resourceAttributes.name == 'usher'
  decision: Deny
  reason: This is Usher's own registration. Only the group usher:break-glass may change or delete it.
