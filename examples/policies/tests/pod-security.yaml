apiVersion: usher/v1
kind: TestSuite
policy: pod-security
cases:
  - name: a plain Pod is allowed
    review: ../../reviews/allowed.json
    expect: { verdict: allow }

  - name: a privileged container is denied, by name
    review: ../../reviews/denied.json
    expect: { verdict: deny, message: 'privileged containers are not allowed: app' }

  - name: a Deployment is denied for the Pod that it would create
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: web }
      spec:
        selector: { matchLabels: { app: web } }
        template:
          metadata: { labels: { app: web } }
          spec:
            hostNetwork: true
            containers: [{ name: app, image: 'nginx:1.27' }]
    expect: { verdict: deny, message: hostNetwork }

  - name: a hostPath volume is denied
    object: &agent
      apiVersion: v1
      kind: Pod
      metadata: { name: agent }
      spec:
        containers: [{ name: agent, image: 'agent:2.1' }]
        volumes: [{ name: logs, hostPath: { path: /var/log } }]
    expect: { verdict: deny, message: hostPath }

  - name: kube-system is exempt
    object: *agent
    namespace: kube-system
    expect: { verdict: allow }
