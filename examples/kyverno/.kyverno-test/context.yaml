apiVersion: cli.kyverno.io/v1alpha1
kind: Context
metadata: { name: context }
spec:
  resources:
    - apiVersion: v1
      kind: ConfigMap
      metadata: { name: registries, namespace: lab }
      data: { allowed: index.docker.io }
