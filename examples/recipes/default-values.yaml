# Gives a CPU request to each container that has none. One with a CPU limit has that as its request already.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: default-values
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods] }
  reinvocationPolicy: Never
  mutations:
    # Containers are merged by name, so the rest of each stays as it is.
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{containers: object.spec.containers
            .filter(c, !c.?resources.?requests.?cpu.hasValue())
            .map(c, Object.spec.containers{
              name: c.name,
              resources: Object.spec.containers.resources{requests: {'cpu': '100m'}}
            })
          }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: default-values
spec:
  policyName: default-values
