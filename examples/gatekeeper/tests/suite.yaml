apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
tests:
  - name: hosts
    template: ../hosts/template.yaml
    constraint: ../hosts/constraint.yaml
    cases:
      - name: free
        object: shop.yaml
        assertions: [{violations: no}]
      - name: taken
        object: shop.yaml
        inventory: [blog.yaml]
        assertions: [{violations: 1, message: belongs to blog/web}]
