apiVersion: usher/v1
kind: TestSuite
policy: no-exec-in-prod
cases:
  - name: a developer gets no shell in prod
    groups: [developers]
    authorize: &exec { verb: create, resource: pods, subresource: exec, namespace: prod, name: web }
    expect: { verdict: deny, message: break-glass }

  - name: the break-glass group is left to RBAC
    groups: [break-glass]
    authorize: *exec
    expect: { verdict: no-opinion }

  - name: logs are left to RBAC
    authorize: { verb: get, resource: pods, subresource: log, namespace: prod, name: web }
    expect: { verdict: no-opinion }

  - name: so are paths
    authorize: { verb: get, path: /readyz }
    expect: { verdict: no-opinion }
