apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: drop-bpf
spec:
  module: file://../policy.wasm
  mutating: true
  rules:
    - apiGroups: ['']
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE]
  settings:
    required_drop_capabilities: [BPF]
