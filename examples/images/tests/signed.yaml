apiVersion: usher/v1
kind: TestSuite
policies: ..
policy: signed
images:
  - image: registry.example.com/web:v2
    signedBy: [pipeline]
    attestations:
      - { type: https://example.com/scan/v1, signedBy: [pipeline], predicate: { critical: 0 } }
  - image: registry.example.com/web:v1
    signedBy: [pipeline]
    attestations:
      - { type: https://example.com/scan/v1, signedBy: [pipeline], predicate: { critical: 3 } }
cases:
  - name: a signed and scanned image is pinned
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'registry.example.com/web:v2' }] }
    expect: { verdict: allow, mutated: true }
  - name: a bad scan is refused
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'registry.example.com/web:v1' }] }
    expect: { verdict: deny, message: without critical findings }
  - name: any other image is unsigned
    object:
      apiVersion: v1
      kind: Pod
      metadata: { name: web }
      spec: { containers: [{ name: app, image: 'registry.example.com/web:dev' }] }
    expect: { verdict: deny, message: no signature }
