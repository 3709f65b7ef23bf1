# A Gatekeeper template and its constraint.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: replicalimit
spec:
  crd:
    spec:
      names: { kind: ReplicaLimit }
      validation:
        openAPIV3Schema:
          type: object
          properties:
            most: { type: integer }
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package replicalimit

        violation[{"msg": msg}] {
          wanted := input.review.object.spec.replicas
          wanted > input.parameters.most
          msg := sprintf("%d replicas are more than the limit of %d", [wanted, input.parameters.most])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ReplicaLimit
metadata:
  name: replica-limit
spec:
  match:
    kinds:
      - { apiGroups: [apps], kinds: [Deployment] }
  parameters:
    most: 50
