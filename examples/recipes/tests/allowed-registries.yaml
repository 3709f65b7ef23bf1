apiVersion: usher/v1
kind: TestSuite
policies: ../allowed-registries.yaml
cases:
  - name: an image of a listed registry is allowed
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'registry.example.com/web:1' }] }
    expect: { verdict: allow }

  - name: a name that only begins alike is denied
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'ghcr.io/example-fork/web:1' }] }
    expect: { verdict: deny, message: 'ghcr.io/example-fork/web:1 must come from' }

  - name: a Deployment is denied for its Pod
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'nginx:1.27' }] }
    expect: { verdict: deny, message: 'nginx:1.27 must come from' }
