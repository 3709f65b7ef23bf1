# Adds a log shipper to each Pod that has the label example.com/ship-logs=true.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: sidecar
spec:
  matchConstraints:
    objectSelector:
      matchLabels: { example.com/ship-logs: 'true' }
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }
  matchConditions:
    - name: not-yet-added
      expression: "!object.spec.?initContainers.orValue([]).exists(c, c.name == 'log-shipper')"
  reinvocationPolicy: Never
  mutations:
    # An init container that always restarts runs beside the others, and does not keep a Job from finishing.
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{initContainers: [Object.spec.initContainers{
            name: 'log-shipper',
            image: 'registry.example.com/log-shipper:2.3',
            restartPolicy: 'Always',
            resources: Object.spec.initContainers.resources{limits: {'memory': '64Mi'}}
          }]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: sidecar
spec:
  policyName: sidecar
