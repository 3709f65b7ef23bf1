# For /etc/kubernetes/manifests on each control-plane node. It needs nothing from the API server or the
# Pod network, so it can be up before both. docs/deploying.md has the files that it expects on the node.
apiVersion: v1
kind: Pod
metadata:
  name: usher
  namespace: kube-system
  labels: { app.kubernetes.io/name: usher, tier: control-plane }
spec:
  hostNetwork: true
  # A kubelet does not resolve the class of a static Pod, so the number is given too.
  priorityClassName: system-node-critical
  priority: 2000001000
  enableServiceLinks: false
  terminationGracePeriodSeconds: 35
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: { type: RuntimeDefault }
  containers:
    - name: usher
      # Load the image on each node beforehand: the control plane must not wait for a registry.
      image: localhost/usher:0.2.0
      imagePullPolicy: Never
      args:
        - serve
        - --listen=127.0.0.1:9443
        - --manifests=/etc/usher/manifests
        - --tls-cert-file=/etc/usher/tls/tls.crt
        - --tls-private-key-file=/etc/usher/tls/tls.key
        # No load balancer has to be told, and the replacement needs the port.
        - --shutdown-grace=0
      startupProbe:
        httpGet: { host: 127.0.0.1, port: 9443, path: /livez, scheme: HTTPS }
        periodSeconds: 1
        failureThreshold: 120
      readinessProbe:
        httpGet: { host: 127.0.0.1, port: 9443, path: /readyz, scheme: HTTPS }
        timeoutSeconds: 5
      livenessProbe:
        httpGet: { host: 127.0.0.1, port: 9443, path: /livez, scheme: HTTPS }
        timeoutSeconds: 10
        failureThreshold: 6
      resources:
        requests: { cpu: 250m, memory: 256Mi }
        limits: { memory: 1Gi }
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: manifests, mountPath: /etc/usher/manifests, readOnly: true }
        - { name: tls, mountPath: /etc/usher/tls, readOnly: true }
  volumes:
    - name: manifests
      hostPath: { path: /etc/usher/manifests, type: Directory }
    - name: tls
      hostPath: { path: /etc/usher/tls, type: Directory }
