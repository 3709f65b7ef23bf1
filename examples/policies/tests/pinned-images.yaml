apiVersion: usher/v1
kind: TestSuite
policy: pinned-images
cases:
  - name: a version gets no warning
    review: ../../reviews/allowed.json
    expect: { verdict: allow, warnings: [] }

  - name: latest, and a port that is no tag, get a warning
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec:
        containers:
          - { name: app, image: 'nginx:latest' }
          - { name: proxy, image: 'registry.example.com:5000/proxy' }
    expect:
      verdict: allow
      warnings: ['nginx:latest, registry.example.com:5000/proxy']
