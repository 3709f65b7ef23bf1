// Objects that leave out as much as they can, and spell the rest in ways that the server changes.
const container = { name: 'app', image: 'app:1' };
const selector = { matchLabels: { app: 'web' } };
const template = (spec = {}) => ({ metadata: { labels: { app: 'web' } }, spec: { containers: [container], ...spec } });
const once = template({ restartPolicy: 'Never' });
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } };
const digest = `@sha256:${'a'.repeat(64)}`;
const fieldRef = { fieldPath: 'metadata.name' };
const resourceFieldRef = { containerName: 'app', resource: 'limits.cpu' };
const ports = [{ port: 80 }];

const busyContainer = {
  ...container,
  args: [],
  command: null,
  tty: false,
  workingDir: '',
  ports: [{ containerPort: 80, hostPort: 0 }],
  env: [
    { name: 'EMPTY', value: '' },
    { name: 'FIELD', valueFrom: { fieldRef } },
    { name: 'CPU', valueFrom: { resourceFieldRef } },
    { name: 'KEY', valueFrom: { secretKeyRef: { name: 's', key: 'k', optional: false } } },
  ],
  resources: { limits: { cpu: 0.5, memory: '1.5Gi' }, requests: { cpu: '0.0001' } },
  livenessProbe: { httpGet: { port: 80 }, initialDelaySeconds: 0 },
  readinessProbe: { grpc: { port: 80 }, periodSeconds: 0 },
  startupProbe: { exec: { command: ['true', ''] } },
  lifecycle: { preStop: { httpGet: { port: 80, httpHeaders: [{ name: 'X', value: '' }] } } },
  volumeMounts: [{ name: 'bare', mountPath: '/a', readOnly: false, subPath: '' }],
  securityContext: { privileged: false, runAsUser: 0, capabilities: { add: [] } },
};

const volumes = Object.entries({
  bare: {},
  memory: { emptyDir: { medium: '', sizeLimit: '2048Mi' } },
  host: { hostPath: { path: '/tmp' } },
  secret: { secret: { secretName: 's' } },
  config: { configMap: { name: 'c', defaultMode: 0 } },
  downward: {
    downwardAPI: {
      items: [
        { path: 'a', fieldRef },
        { path: 'b', resourceFieldRef },
      ],
    },
  },
  projected: {
    projected: {
      sources: [
        { serviceAccountToken: { path: 't' } },
        { secret: { name: 's' } },
        { downwardAPI: { items: [{ path: 'a', fieldRef }] } },
      ],
    },
  },
  ephemeral: { ephemeral: { volumeClaimTemplate: { spec: { ...claim, storageClassName: '' } } } },
  claim: { persistentVolumeClaim: { claimName: 'c', readOnly: false } },
  csi: { csi: { driver: 'csi.example.com', readOnly: false, volumeAttributes: { name: '' } } },
  iscsi: { iscsi: { targetPortal: 'storage', iqn: 'iqn.2001-04.com.example:storage', lun: 0 } },
  rbd: { rbd: { monitors: ['storage'], image: 'i' } },
  azure: { azureDisk: { diskName: 'd', diskURI: 'https://storage.example/d.vhd' } },
  scaleio: { scaleIO: { gateway: 'g', system: 's', volumeName: 'v', secretRef: { name: 's' } } },
}).map(([name, source]) => ({ name, ...source }));

const busySpec = {
  containers: [busyContainer],
  initContainers: ['app', 'app:latest', 'host:5000/app', 'host:5000/app:1', `app${digest}`, `app:latest${digest}`].map(
    (image, i) => ({ name: `init-${i}`, image }),
  ),
  volumes,
  hostPID: false,
  hostUsers: true,
  nodeSelector: {},
  serviceAccount: 'default',
  dnsConfig: { options: [{ name: 'ndots', value: '' }] },
  tolerations: [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists', value: '', effect: '' }],
};

const QUANTITIES = [
  0,
  1,
  1000,
  1.5,
  '0.1',
  '1000m',
  '1500M',
  '0.5Gi',
  '0.5Ki',
  '1.1Ki',
  '1024Ki',
  '1000Ki',
  '12e6',
  '1E4',
  '5e-1',
  '100u',
  '007',
  1.125,
  '1.500',
  0.125,
  '1.0001',
  '1.000',
];
const sized = (name, resources, more = {}) => ({ name, image: 'app:1', resources, ...more });

const OBJECTS: [apiVersion: string, kind: string, name: string, fields: object, metadata?: object][] = [
  ['v1', 'Pod', 'plain', { spec: template().spec, status: { phase: 'Running' } }, { labels: {}, annotations: null }],
  ['v1', 'Pod', 'busy', { spec: busySpec }, { labels: { name: '', type: null } }],
  [
    'v1',
    'Pod',
    'host',
    template({ hostNetwork: true, containers: [{ ...container, ports: [{ containerPort: 80 }] }] }),
  ],
  ['v1', 'Pod', 'system', template({ priorityClassName: 'system-node-critical', automountServiceAccountToken: false })],
  ['v1', 'Pod', 'guaranteed', template({ containers: [sized('app', { limits: { cpu: 1, memory: '1Gi' } })] })],
  [
    'v1',
    'Pod',
    'quantities',
    template({ containers: QUANTITIES.map((memory, i) => sized(`c${i}`, { requests: { memory } })) }),
  ],
  [
    'v1',
    'Pod',
    'pod-level',
    template({
      resources: { limits: { cpu: 4, memory: '1Gi' } },
      initContainers: [
        sized('side', { requests: { cpu: 0.25 } }, { restartPolicy: 'Always' }),
        sized('init', { requests: { cpu: 2 } }),
      ],
      containers: [sized('app', { requests: { cpu: 1 } })],
    }),
  ],
  [
    'v1',
    'Pod',
    'apparmor',
    template(),
    { annotations: { 'container.apparmor.security.beta.kubernetes.io/app': 'localhost/p' } },
  ],
  ['apps/v1', 'Deployment', 'deployment', { spec: { selector, template: template(busySpec), paused: false } }],
  ['apps/v1', 'Deployment', 'recreate', { spec: { selector, template: template(), strategy: { type: 'Recreate' } } }],
  [
    'apps/v1',
    'Deployment',
    'surge',
    { spec: { selector, template: template(), strategy: { rollingUpdate: { maxSurge: 0 } } } },
  ],
  ['apps/v1', 'ReplicaSet', 'replicas', { spec: { selector, template: template(), minReadySeconds: 0 } }],
  [
    'apps/v1',
    'StatefulSet',
    'stateful',
    {
      spec: {
        selector,
        serviceName: 'db',
        template: template({ volumes: [{ name: 'tmp' }] }),
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
      },
    },
  ],
  [
    'apps/v1',
    'StatefulSet',
    'rolling',
    { spec: { selector, template: template(), ordinals: { start: 3 }, updateStrategy: { type: 'RollingUpdate' } } },
  ],
  ['apps/v1', 'DaemonSet', 'daemon', { spec: { selector, template: template({ hostNetwork: true }) } }],
  [
    'apps/v1',
    'DaemonSet',
    'on-delete',
    { spec: { selector, template: template(), updateStrategy: { type: 'OnDelete' } } },
  ],
  ['batch/v1', 'Job', 'job', { spec: { template: once } }],
  ['batch/v1', 'Job', 'unlabelled', { spec: { parallelism: 1, template: { spec: once.spec } } }],
  [
    'batch/v1',
    'Job',
    'indexed',
    {
      spec: {
        template: once,
        completions: 1,
        completionMode: 'Indexed',
        backoffLimitPerIndex: 0,
        podFailurePolicy: { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] },
      },
    },
    { labels: { team: 'data' } },
  ],
  ['batch/v1', 'CronJob', 'cron', { spec: { schedule: '* * * * *', jobTemplate: { spec: { template: once } } } }],
  ['v1', 'ReplicationController', 'controller', { spec: { template: template() } }],
  ['v1', 'Service', 'cluster-ip', { spec: { ports, selector: { name: '' }, publishNotReadyAddresses: false } }],
  ['v1', 'Service', 'external-ip', { spec: { ports: [{ port: 80, targetPort: 'http' }], externalIPs: ['192.0.2.1'] } }],
  ['v1', 'Service', 'node-port', { spec: { ports, type: 'NodePort', sessionAffinity: 'ClientIP' } }],
  ['v1', 'Service', 'balancer', { spec: { ports, type: 'LoadBalancer', externalTrafficPolicy: 'Local' } }],
  ['v1', 'Service', 'headless', { spec: { clusterIP: 'None', selector: { app: 'web' } } }],
  ['v1', 'Service', 'no-selector', { spec: { clusterIP: 'None', selector: {} } }],
  ['v1', 'Service', 'external-name', { spec: { type: 'ExternalName', externalName: 'example.com' } }],
  ['v1', 'Secret', 'secret', { data: { a: 'YQ==', b: 'Yg==' }, stringData: { b: 'é', name: '' } }],
  ['v1', 'ConfigMap', 'config', { data: { name: '', limits: '0.5' }, binaryData: {}, immutable: false }],
  ['v1', 'PersistentVolumeClaim', 'claim', { spec: claim }],
  [
    'v1',
    'PersistentVolumeClaim',
    'clone',
    { spec: { ...claim, dataSource: { kind: 'PersistentVolumeClaim', name: 'a' } } },
  ],
  ['v1', 'PersistentVolumeClaim', 'odd-source', { spec: { ...claim, dataSource: { kind: 'Secret', name: 'a' } } }],
  [
    'v1',
    'PersistentVolumeClaim',
    'populated',
    { spec: { ...claim, dataSourceRef: { apiGroup: 'a.io', kind: 'A', name: 'a' } } },
  ],
  ['v1', 'Namespace', 'space', {}],
];

export const SPARSE_OBJECTS = OBJECTS.map(([apiVersion, kind, name, fields, metadata]) => ({
  apiVersion,
  kind,
  ...fields,
  metadata: { name, ...(kind !== 'Namespace' && { namespace: 'default' }), ...metadata },
}));
