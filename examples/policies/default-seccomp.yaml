---
# Gives the runtime's seccomp profile to new Pods that choose none.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: default-seccomp.static.k8s.io
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: no-profile
      expression: '!object.spec.?securityContext.?seccompProfile.hasValue()'
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{securityContext: Object.spec.securityContext{
            seccompProfile: Object.spec.securityContext.seccompProfile{type: 'RuntimeDefault'}
          }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: default-seccomp.static.k8s.io
spec:
  policyName: default-seccomp.static.k8s.io
  matchResources:
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system] }
