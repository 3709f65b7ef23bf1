apiVersion: syncset.gatekeeper.sh/v1alpha1
kind: SyncSet
metadata:
  name: ingresses
spec:
  gvks: [{group: networking.k8s.io, version: v1, kind: Ingress}]
