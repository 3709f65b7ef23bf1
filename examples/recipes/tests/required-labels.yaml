apiVersion: usher/v1
kind: TestSuite
policies: ../required-labels.yaml
cases:
  - name: both labels are enough
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web, labels: { team: shop, app.kubernetes.io/name: web } }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: allow }

  - name: a missing label is named
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web, labels: { app.kubernetes.io/name: web } }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: deny, message: 'add the labels team' }

  - name: an older Deployment can be updated
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:2' }] }
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: allow, warnings: [add the labels] }

  - name: but may not lose the label that it has
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:1' }] }
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web, labels: { team: shop } }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: deny, message: 'add the labels team' }
