apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: uniquehosts
spec:
  crd:
    spec:
      names:
        kind: UniqueHosts
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package uniquehosts

              own := input.review.object

              violation contains {"msg": $"{rule.host} belongs to {namespace}/{name}"} if {
                some rule in own.spec.rules
                some namespace, name
                data.inventory.namespace[namespace][_].Ingress[name].spec.rules[_].host == rule.host
                [namespace, name] != [own.metadata.namespace, own.metadata.name]
              }
