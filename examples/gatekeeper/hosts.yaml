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
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: UniqueHosts
metadata:
  name: one-ingress-for-a-host
spec:
  match:
    kinds: [{apiGroups: [networking.k8s.io], kinds: [Ingress]}]
---
apiVersion: syncset.gatekeeper.sh/v1alpha1
kind: SyncSet
metadata:
  name: ingresses
spec:
  gvks: [{group: networking.k8s.io, version: v1, kind: Ingress}]
