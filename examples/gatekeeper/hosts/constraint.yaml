apiVersion: constraints.gatekeeper.sh/v1beta1
kind: UniqueHosts
metadata:
  name: one-ingress-for-a-host
spec:
  match:
    kinds: [{apiGroups: [networking.k8s.io], kinds: [Ingress]}]
