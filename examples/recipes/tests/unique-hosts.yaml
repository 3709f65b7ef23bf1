apiVersion: usher/v1
kind: TestSuite
policies: ../unique-hosts.yaml
clusterObjects:
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: { namespace: shop, name: front }
    spec: { rules: [{ host: shop.example.com }] }
cases:
  - name: a free host is allowed
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: blog, name: web }
      spec: { rules: [{ host: blog.example.com }] }
    expect: { verdict: allow }

  - name: another namespace's host is denied
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: blog, name: web }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { verdict: deny, message: 'another namespace has shop.example.com' }

  - name: a namespace may use its own host twice
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: shop, name: web }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { verdict: allow }

  - name: an old conflict does not block an update
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: blog, name: web }
      spec: { rules: [{ host: shop.example.com }] }
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: { namespace: blog, name: web }
      spec: { rules: [{ host: shop.example.com }] }
    expect: { verdict: allow }
