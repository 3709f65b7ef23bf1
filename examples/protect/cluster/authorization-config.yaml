# For kube-apiserver's own --authorization-config, not Usher's.
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
  - type: Node
    name: node
  - type: Webhook
    name: usher
    webhook:
      timeout: 5s
      failurePolicy: Deny
      subjectAccessReviewVersion: v1
      # A remembered answer would outlive a change to the object. Before 1.34, set both TTLs to 1ns instead.
      cacheAuthorizedRequests: false
      cacheUnauthorizedRequests: false
      connectionInfo:
        type: KubeConfigFile
        kubeConfigFile: /etc/kubernetes/usher.kubeconfig
      # Only what the example's rules can deny. No read is sent, so Usher's own reads never come back to it.
      matchConditionSubjectAccessReviewVersion: v1
      matchConditions:
        - expression: has(request.resourceAttributes)
        - expression: "!('usher:break-glass' in request.groups)"
        - expression: >-
            (request.resourceAttributes.group == 'admissionregistration.k8s.io' &&
              request.resourceAttributes.verb in ['update', 'patch', 'delete', 'deletecollection']) ||
            (request.resourceAttributes.resource == 'groups' &&
              request.resourceAttributes.name in ['system:masters', 'usher:break-glass'])
  - type: RBAC
    name: rbac
