apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: example
policies:
  - ../registries.yaml
  - ../pull-policy.yaml
resources:
  - resources.yaml
context: context.yaml
results:
  - { policy: known-registries, kind: Pod, resources: [good, lab/public], result: pass }
  - { policy: known-registries, kind: Deployment, resources: [web], result: fail }
  - { policy: known-registries, kind: Pod, resources: [legacy-cache], result: skip }
  - { policy: always-pull, kind: Pod, resources: [good], patchedResources: patched.yaml, result: pass }
