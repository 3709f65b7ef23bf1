apiVersion: usher/v1
kind: TestSuite
policies: ../protected-objects.yaml
cases:
  - name: a protected Namespace cannot be deleted
    operation: DELETE
    object:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop, labels: { usher/protected: 'true' } }
    expect: { verdict: deny, message: 'break-glass' }

  - name: nor lose its label
    object:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop }
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop, labels: { usher/protected: 'true' } }
    expect: { verdict: deny, message: 'break-glass' }

  - name: other edits pass
    object:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop, labels: { usher/protected: 'true', team: shop } }
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop, labels: { usher/protected: 'true' } }
    expect: { verdict: allow }

  - name: the group break-glass may delete it
    operation: DELETE
    groups: [break-glass]
    object:
      apiVersion: v1
      kind: Namespace
      metadata: { name: shop, labels: { usher/protected: 'true' } }
    expect: { verdict: allow }

  - name: anyone may delete another
    operation: DELETE
    object:
      apiVersion: v1
      kind: Namespace
      metadata: { name: sandbox }
    expect: { verdict: allow }
