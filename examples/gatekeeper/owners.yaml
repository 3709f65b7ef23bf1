apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: neededlabels
spec:
  crd:
    spec:
      names:
        kind: NeededLabels
      validation:
        openAPIV3Schema:
          type: object
          default: {}
          properties:
            labels:
              type: array
              items: {type: string}
              default: [owner]
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package neededlabels

        violation[{"msg": msg}] {
          label := input.parameters.labels[_]
          not input.review.object.metadata.labels[label]
          msg := sprintf("the label %v is missing", [label])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeededLabels
metadata:
  name: pods-have-owners
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeededLabels
metadata:
  name: pods-have-tiers
spec:
  enforcementAction: warn
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters:
    labels: [tier]
