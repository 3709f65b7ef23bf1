# single: one Deployment of `usher serve`. fleet: a Deployment for each service, on NATS.
shape: single

# On every object and Pod.
commonLabels: {}

image:
  # Required. No image is published: build deploy/Dockerfile and push it to a registry of yours.
  repository: ''
  # Empty means the chart's appVersion. A service's imageTag overrides it.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []
  # Where your image holds Wasm modules, for file:// paths that no volume supplies.
  moduleDirs: []

manifests:
  # The text of each file, by its name: --set-file 'manifests.files.pods\.yaml=policies/pods.yaml'
  files: {}
  # A ConfigMap of yours instead. The chart cannot read it, so give registration.*.rules too.
  existingConfigMap: ''

# A repository of any format, for --policies. The chart does not derive its rules, so set registration.managed.
policies:
  files: {}
  existingConfigMap: ''
  # Kept by git-sync, beside each watcher.
  git:
    # An https URL.
    repo: ''
    ref: HEAD
    # A folder within the repository.
    path: ''
    period: 30s
    # A Secret with username and password.
    existingSecret: ''
    extraArgs: []
    image: registry.k8s.io/git-sync/git-sync:v4.4.0
    resources:
      requests: { cpu: 10m, memory: 32Mi }
      limits: { memory: 256Mi }

authorization:
  # Whether you have made Usher one of kube-apiserver's authorizers, which a chart cannot do.
  registered: false

apiPolicies:
  # Also run the policies that are stored in the cluster. Every write is then sent to Usher.
  enabled: false

inventory:
  # The most JSON of cluster objects that a service keeps for look-ups. Allow three times as much memory. Empty is 128Mi.
  maxBytes: ''
  # Lets policies read any Secret by its name.
  readSecrets: false

audit:
  # Keep a PolicyReport for each stored object.
  enabled: false
  interval: 1h
  # The most reports that are written in a second.
  writeRate: 20
  # Make the CRDs of reports if the cluster has none.
  createCrds: true

# Guards the status, the console and the operators' routes.
operatorToken:
  # Makes one at the first install.
  enabled: false
  # A Secret of yours instead, with the key token.
  existingSecret: ''

# Answers reviews on the node's network, for a control plane that cannot reach Pods. Set a port that is free there.
hostNetwork: false

# Made for every service that has no priorityClassName. The value is the highest that is not the system's.
priorityClass:
  create: true
  value: 1000000000

registration:
  enabled: true
  # The watcher keeps the webhooks in step with the policies, and the chart leaves them to it.
  managed: false
  annotations:
    # Without this, AKS rewrites namespaceSelector, and the next upgrade fails.
    admissions.enforcer/disabled: 'true'
  # Where kube-apiserver reaches Usher, if not through the Service.
  url: ''
  # No policy applies here. The release's namespace, kube-system and kube-node-lease are always exempt.
  # Add the namespaces of the network and storage plugins, and of an external NATS.
  exemptNamespaces: []
  # Fields that replace those derived from manifests.files, such as rules, failurePolicy or timeoutSeconds.
  # With policies or an existingConfigMap, and no rules here, every write is sent to Usher.
  validating: {}
  mutating: {}

tls:
  # helm: a pair made at the first install, valid for ten years. secret: existingSecret. certManager: a Certificate.
  source: helm
  # A Secret with tls.crt, tls.key and ca.crt, such as `usher certs` writes.
  existingSecret: ''
  # The CAs that kube-apiserver trusts, as PEM. Empty means the Secret's ca.crt.
  caBundle: ''
  certManager:
    # Empty makes a CA for this release.
    issuerRef: {}
    # Where cert-manager runs. It is exempt, since Usher cannot start without its certificate.
    namespace: cert-manager

# What every service gets. A key under a service below replaces the whole key here.
defaults:
  replicas: 2
  imageTag: ''
  logLevel: info
  # How long a Pod keeps answering after SIGTERM, while the Service forgets it.
  shutdownGraceSeconds: 5
  # '[::]' in an IPv6 cluster.
  listenHost: 0.0.0.0
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }
  # {maxReplicas: 6} adds a HorizontalPodAutoscaler, from `replicas` up. targetCPUUtilization defaults to 70.
  autoscaling: {}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Empty prefers different nodes and zones.
  topologySpreadConstraints: []
  podAnnotations: {}
  podLabels: {}
  # Set both to null where the platform assigns ids, as OpenShift does.
  podSecurityContext: { runAsUser: 65532, runAsGroup: 65532 }
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# The single shape.
serve:
  # A private GKE cluster lets its control plane reach only 443 and this port.
  port: 10250
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

# The fleet.
evaluator:
  port: 10250
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
watcher:
  port: 8444
dispatcher:
  port: 8445
sandbox:
  port: 8446
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 2Gi }
aggregator:
  port: 8447
  replicas: 1
auditor:
  port: 8448
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

signing:
  # A Secret with the Ed25519 keys signing.pem and verify.pem. Empty makes them at the first install.
  existingSecret: ''

nats:
  # Empty runs one NATS server in this release. Otherwise your servers, which need deploy/nats/permissions.conf.
  url: ''
  # A Secret with each role's password under its name: watcher, evaluator, dispatcher, sandbox, aggregator, operator
  # and, with audit.enabled, auditor. Empty makes them at the first install.
  existingSecret: ''
  # For your servers: `creds` when that Secret holds .creds files instead.
  credentials: password
  # A Secret with ca.crt for NATS's certificate and, for the bundled server, tls.crt and tls.key.
  # Empty makes a pair for the bundled server, and trusts the public roots for yours.
  tlsSecret: ''
  # Copies of the stores, in a NATS cluster.
  storeReplicas: 1
  bundled:
    image: nats:2.11-alpine
    port: 4222
    monitorPort: 8222
    resources:
      requests: { cpu: 50m, memory: 64Mi }
      limits: { memory: 512Mi }
    # A volume claim's spec. With none the store is lost with its Pod, and the fleet fills it again.
    persistence: {}

rbac:
  # More that a service may read, as RBAC rules with get, list and watch. The single shape gets every list.
  extraRules:
    # What policies look up, and what an AuthorizationPolicy's oldObject reads. The auditor gets these too.
    evaluator: []
    # Parameter kinds.
    watcher: []
    # The contextAwareResources of Wasm policies. With none, sandboxes get no token.
    sandbox: []
    # What is audited, beyond the common built-in kinds.
    auditor: []

networkPolicy:
  enabled: true
  # Who may send reviews. Empty allows anyone, since kube-apiserver's addresses differ from cluster to cluster.
  reviewsFrom: []
  # Who may read metrics and the console, besides kubectl port-forward.
  monitoringFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  # kube-apiserver's ports, behind the `kubernetes` Service too. 443 also lets the watcher fetch Wasm modules.
  apiServerPorts: [443, 6443]
  # Egress rules for the webhooks, registries and servers that policies call. The default allows anything.
  outsideEgress: [{}]
  # More egress rules for every service, such as one for a trace collector.
  extraEgress: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  prometheusRule: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
