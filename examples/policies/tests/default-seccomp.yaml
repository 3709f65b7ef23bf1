apiVersion: usher/v1
kind: TestSuite
policy: default-seccomp
cases:
  - name: a Pod without a profile gets the runtime's
    review: ../../reviews/allowed.json
    expect:
      verdict: allow
      object:
        spec: { securityContext: { seccompProfile: { type: RuntimeDefault } } }

  - name: a Pod's own profile stays
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec:
        securityContext: { seccompProfile: { type: Localhost, localhostProfile: web.json } }
        containers: [{ name: app, image: 'nginx:1.27' }]
    expect: { verdict: allow, mutated: false }
