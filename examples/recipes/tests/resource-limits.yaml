apiVersion: usher/v1
kind: TestSuite
policies: ../resource-limits.yaml
cases:
  - name: the largest limit is allowed, in any unit
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1', resources: { limits: { memory: 8192Mi } } }] }
    expect: { verdict: allow }

  - name: a larger one is denied
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1', resources: { limits: { memory: 9G } } }] }
    expect: { verdict: deny, message: 'lower the memory limit of app' }

  - name: no limit is denied
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1' }] }
    expect: { verdict: deny, message: 'set resources.limits.memory of app' }

  - name: so is a limit of zero
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'web:1', resources: { limits: { memory: 0 } } }] }
    expect: { verdict: deny, message: 'set resources.limits.memory of app' }
