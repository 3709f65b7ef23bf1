// For each kind that can be created, about the least that the server takes.
const labels = { app: 'web' };
const podSpec = { containers: [{ name: 'app', image: 'app:1' }] };
const template = { metadata: { labels }, spec: podSpec };
const workload = { spec: { selector: { matchLabels: labels }, template } };
const job = { spec: { template: { spec: { ...podSpec, restartPolicy: 'Never' } } } };
const storage = { storage: '1024Mi' };
const accessModes = ['ReadWriteOnce'];
const rule = { apiGroups: ['x.example.com'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['things'] };
const matchConstraints = { resourceRules: [rule] };
const webhooks = [
  {
    name: 'a.example.com',
    clientConfig: { service: { name: 'a', namespace: 'b' } },
    rules: [rule],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  },
];
const binding = (kind) => ({ roleRef: { kind, name: 'view' }, subjects: [{ kind: 'User', name: 'jane' }] });
const access = { resourceAttributes: { verb: 'get', resource: 'pods', namespace: 'default' } };
const involved = { kind: 'Pod', name: 'a', namespace: 'default' };
const request = { deviceClassName: 'gpu' };
const claimSpec = (version) => ({
  devices: { requests: [{ name: 'a', ...(version === 'v1beta1' ? request : { exactly: request }) }] },
});
const attributes = { attributes: { model: { string: 'a' } } };

export function leastObject({ group, version, kind }, { certificate, signingRequest }) {
  return {
    Binding: { target: { name: 'node' } },
    Event: group
      ? {
          regarding: involved,
          eventTime: '2030-01-01T00:00:00.000000Z',
          type: 'Normal',
          action: 'Start',
          reason: 'Started',
          reportingController: 'example.com/a',
          reportingInstance: 'a',
        }
      : { involvedObject: involved },
    Endpoints: { subsets: [{ addresses: [{ ip: '192.0.2.1' }], ports: [{ port: 80 }] }] },
    LimitRange: { spec: { limits: [{ type: 'Container', max: { cpu: 2 }, min: { memory: '1024Ki' } }] } },
    PersistentVolumeClaim: { spec: { accessModes, resources: { requests: storage } } },
    PersistentVolume: { spec: { accessModes, capacity: storage, hostPath: { path: '/data' } } },
    Pod: { metadata: { labels }, spec: podSpec },
    PodTemplate: { template },
    ReplicationController: { spec: { template } },
    ResourceQuota: { spec: { hard: { cpu: 0.5, pods: 1000 } } },
    Service: { spec: { ports: [{ port: 80 }] } },
    MutatingWebhookConfiguration: { webhooks },
    ValidatingWebhookConfiguration: { webhooks },
    ValidatingAdmissionPolicy: { spec: { matchConstraints, validations: [{ expression: 'true' }] } },
    ValidatingAdmissionPolicyBinding: { spec: { policyName: 'a', validationActions: ['Deny'] } },
    MutatingAdmissionPolicy: {
      spec: {
        matchConstraints,
        reinvocationPolicy: 'Never',
        mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: '[JSONPatch{op: "remove", path: "/a"}]' } }],
      },
    },
    MutatingAdmissionPolicyBinding: { spec: { policyName: 'a' } },
    CustomResourceDefinition: {
      metadata: { name: 'things.x.example.com' },
      spec: {
        group: 'x.example.com',
        scope: 'Cluster',
        names: { kind: 'Thing', plural: 'things' },
        versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
      },
    },
    APIService: {
      metadata: { name: 'v1.y.example.com' },
      spec: { group: 'y.example.com', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 },
    },
    ControllerRevision: { data: { a: null }, revision: 1 },
    DaemonSet: workload,
    Deployment: workload,
    ReplicaSet: workload,
    StatefulSet: workload,
    TokenReview: { metadata: {}, spec: { token: 'jane' } },
    SelfSubjectReview: { metadata: {} },
    LocalSubjectAccessReview: { metadata: {}, spec: { ...access, user: 'jane' } },
    SelfSubjectAccessReview: { metadata: {}, spec: access },
    SelfSubjectRulesReview: { metadata: {}, spec: { namespace: 'default' } },
    SubjectAccessReview: { metadata: {}, spec: { ...access, user: 'jane' } },
    HorizontalPodAutoscaler: {
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a' }, maxReplicas: 9 },
    },
    CronJob: { spec: { schedule: '0 0 1 1 *', jobTemplate: job } },
    Job: job,
    CertificateSigningRequest: { spec: { request: btoa(signingRequest), signerName: 'example.com/a', usages: ['any'] } },
    ClusterTrustBundle: { spec: { trustBundle: certificate } },
    LeaseCandidate: { spec: { leaseName: 'a', binaryVersion: '1.34.0', strategy: 'example.com/a' } },
    EndpointSlice: { addressType: 'IPv4', endpoints: [{ addresses: ['192.0.2.1'] }], ports: [{ port: 80 }] },
    FlowSchema: { spec: { priorityLevelConfiguration: { name: 'a' } } },
    PriorityLevelConfiguration: { spec: { type: 'Limited', limited: { limitResponse: { type: 'Reject' } } } },
    StorageVersion: { metadata: { name: 'example.com.things' } },
    IngressClass: { spec: { controller: 'example.com/a' } },
    Ingress: { spec: { defaultBackend: { service: { name: 'a', port: { number: 80 } } }, tls: [] } },
    IPAddress: { metadata: { name: '192.0.2.1' }, spec: { parentRef: { resource: 'things', name: 'a' } } },
    ServiceCIDR: { spec: { cidrs: ['192.0.2.0/24'] } },
    RuntimeClass: { handler: 'a' },
    ClusterRoleBinding: binding('ClusterRole'),
    RoleBinding: binding('Role'),
    ResourceClaim: { spec: claimSpec(version) },
    ResourceClaimTemplate: { spec: { spec: claimSpec(version) } },
    ResourceSlice: {
      spec: {
        driver: 'example.com',
        pool: { name: 'a', resourceSliceCount: 1 },
        allNodes: true,
        devices: [{ name: 'a', ...(version === 'v1beta1' ? { basic: attributes } : attributes) }],
      },
    },
    DeviceTaintRule: { spec: { taint: { key: 'a', effect: 'NoSchedule' } } },
    CSIStorageCapacity: { storageClassName: 'a' },
    StorageClass: { provisioner: 'example.com/a' },
    VolumeAttachment: { spec: { attacher: 'a', nodeName: 'node', source: { persistentVolumeName: 'a' } } },
    VolumeAttributesClass: { driverName: 'a', parameters: { a: 'b' } },
    StorageVersionMigration: { spec: { resource: { version: 'v1', resource: 'things' } } },
  }[kind];
}
