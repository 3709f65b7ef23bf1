apiVersion: usher/v1
kind: TestSuite
policies: ../default-values.yaml
cases:
  - name: only a container without a request gets one
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec:
        containers:
          - { name: app, image: 'web:1' }
          - { name: cache, image: 'cache:1', resources: { requests: { cpu: '2' } } }
    expect:
      verdict: allow
      object:
        spec:
          containers:
            - { name: app, resources: { requests: { cpu: 100m } } }
            - { name: cache, resources: { requests: { cpu: '2' } } }

  - name: a small limit stays the request
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1', resources: { limits: { cpu: 50m } } }] }
    expect: { verdict: allow, mutated: false }
