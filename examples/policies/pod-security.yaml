---
# Refuses Pods that could take over their node. kube-system is exempt, because network and storage agents need this.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pod-security.static.k8s.io
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: privileged
      expression: variables.containers.filter(c, c.?securityContext.?privileged.orValue(false)).map(c, c.name)
  validations:
    - expression: size(variables.privileged) == 0
      messageExpression: "'privileged containers are not allowed: ' + variables.privileged.join(', ')"
      reason: Forbidden
    - expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)
      message: hostNetwork, hostPID and hostIPC are not allowed
      reason: Forbidden
    - expression: object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))
      message: hostPath volumes are not allowed
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pod-security.static.k8s.io
spec:
  policyName: pod-security.static.k8s.io
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system] }
