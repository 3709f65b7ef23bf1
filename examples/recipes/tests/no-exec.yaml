apiVersion: usher/v1
kind: TestSuite
policies: ../no-exec.yaml
clusterObjects:
  - { apiVersion: v1, kind: Namespace, metadata: { name: shop, labels: { environment: production } } }
  - { apiVersion: v1, kind: Namespace, metadata: { name: sandbox } }
cases:
  - name: a developer gets no shell in production
    review:
      apiVersion: admission.k8s.io/v1
      kind: AdmissionReview
      request:
        uid: '1'
        operation: CONNECT
        kind: { group: '', version: v1, kind: PodExecOptions }
        resource: { group: '', version: v1, resource: pods }
        subResource: exec
        namespace: shop
        name: web
        userInfo: { username: jane, groups: [developers] }
        object: { apiVersion: v1, kind: PodExecOptions, command: [sh] }
    expect: { verdict: deny, message: 'only the group break-glass may enter web' }

  - name: the group break-glass does
    review:
      apiVersion: admission.k8s.io/v1
      kind: AdmissionReview
      request:
        uid: '1'
        operation: CONNECT
        kind: { group: '', version: v1, kind: PodExecOptions }
        resource: { group: '', version: v1, resource: pods }
        subResource: exec
        namespace: shop
        name: web
        userInfo: { username: jane, groups: [break-glass] }
        object: { apiVersion: v1, kind: PodExecOptions, command: [sh] }
    expect: { verdict: allow }

  - name: other namespaces are open
    review:
      apiVersion: admission.k8s.io/v1
      kind: AdmissionReview
      request:
        uid: '1'
        operation: CONNECT
        kind: { group: '', version: v1, kind: PodExecOptions }
        resource: { group: '', version: v1, resource: pods }
        subResource: exec
        namespace: sandbox
        name: web
        userInfo: { username: jane, groups: [developers] }
        object: { apiVersion: v1, kind: PodExecOptions, command: [sh] }
    expect: { verdict: allow }
