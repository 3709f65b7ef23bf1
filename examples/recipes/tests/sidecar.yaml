apiVersion: usher/v1
kind: TestSuite
policies: ../sidecar.yaml
cases:
  - name: a Pod with the label gets it
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web, labels: { example.com/ship-logs: 'true' } }
      spec: { containers: [{ name: app, image: 'web:1' }] }
    expect:
      verdict: allow
      object: { spec: { initContainers: [{ name: log-shipper, restartPolicy: Always }] } }

  - name: a Pod that has its own keeps that
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web, labels: { example.com/ship-logs: 'true' } }
      spec:
        initContainers: [{ name: log-shipper, image: 'shipper:9' }]
        containers: [{ name: app, image: 'web:1' }]
    expect: { verdict: allow, mutated: false }

  - name: any other Pod is left alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: allow, mutated: false }
