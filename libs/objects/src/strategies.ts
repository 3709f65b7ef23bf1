// What the registry of one kind adds to an object before it is validated.
import type { UserInfo } from '@usher/api';
import { getOwn, jsonEqual, type JsonObject } from '@usher/json';
import { IN_STATUS, takeCarried } from './convert/autoscaler.ts';
import { CONTAINERS, qosClass } from './defaults/pod.ts';
import { TEMPLATE_GENERATION } from './defaults/workloads.ts';
import { append, child, draftOf, fill, include, select } from './draft.ts';
import { CLUSTER_IP, FIRST_NODE_PORT, TIMESTAMP, UID } from './stand-ins.ts';

const CLASSIC_SOURCES = ['PersistentVolumeClaim.', 'VolumeSnapshot.snapshot.storage.k8s.io'];
const APPARMOR_ANNOTATION = 'container.apparmor.security.beta.kubernetes.io/';

function appArmorProfile(annotation: string): JsonObject | undefined {
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  if (annotation === 'runtime/default') return { type: 'RuntimeDefault' };
  const [, localhostProfile] = /^localhost\/(.+)/.exec(annotation) ?? [];
  return localhostProfile ? { type: 'Localhost', localhostProfile } : undefined;
}

/** `matchLabelKeys` and `mismatchLabelKeys` become requirements on the values of the Pod's own labels. */
function mergeLabelKeys(pod: JsonObject): void {
  const [labels = {}] = select(pod, 'metadata.labels');
  const affinity = 'spec.affinity.podAffinity|podAntiAffinity';
  for (const term of [
    ...select(pod, `${affinity}.requiredDuringSchedulingIgnoredDuringExecution`),
    ...select(pod, `${affinity}.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm`),
    ...select(pod, 'spec.topologySpreadConstraints'),
  ]) {
    const requirements = Object.entries({ In: term.matchLabelKeys, NotIn: term.mismatchLabelKeys }).flatMap(
      ([operator, keys]) =>
        (Array.isArray(keys) ? keys : []).flatMap((key) => {
          const value = getOwn(labels, String(key));
          return value === undefined ? [] : { key, operator, values: [value] };
        }),
    );
    for (const selector of select(term, 'labelSelector')) append(selector, 'matchExpressions', requirements);
  }
}

const GATED: JsonObject = {
  type: 'PodScheduled',
  status: 'False',
  reason: 'SchedulingGated',
  message: 'Scheduling is blocked due to non-empty scheduling gates',
  lastProbeTime: null,
  lastTransitionTime: TIMESTAMP,
};

function preparePod(pod: JsonObject): void {
  const spec = child(pod, 'spec');
  pod.status = {
    phase: 'Pending',
    qosClass: select(pod, 'status')[0]?.qosClass ?? qosClass(spec),
    ...(spec.schedulingGates && { conditions: [draftOf(GATED)] }),
  };

  const [annotations = {}] = select(pod, 'metadata.annotations');
  const [podProfile] = select(spec, 'securityContext.appArmorProfile');
  for (const container of select(spec, CONTAINERS)) {
    const profile = appArmorProfile(String(annotations[APPARMOR_ANNOTATION + String(container.name)]));
    if (profile && !jsonEqual(profile, podProfile))
      fill(child(container, 'securityContext'), { appArmorProfile: profile });
  }
}

function prepareJob(job: JsonObject): void {
  const spec = child(job, 'spec');
  if (spec.manualSelector === true) return;
  const metadata = child(job, 'metadata');
  const { name = '', uid = UID } = metadata;
  const labels = child(child(child(spec, 'template'), 'metadata'), 'labels');
  // A Job without labels of its own shares its template's, and so gets the generated ones too.
  const shared = jsonEqual(metadata.labels, labels);
  for (const prefix of ['', 'batch.kubernetes.io/']) {
    fill(labels, { [`${prefix}job-name`]: name, [`${prefix}controller-uid`]: uid });
  }
  if (shared) metadata.labels = draftOf(labels);
  fill(child(child(spec, 'selector'), 'matchLabels'), { 'batch.kubernetes.io/controller-uid': uid });
}

/** Addresses and ports as a single-stack IPv4 cluster would give them. */
function prepareService(service: JsonObject): void {
  const spec = child(service, 'spec');
  if (spec.type === 'ExternalName') return;
  spec.clusterIP ??= CLUSTER_IP;
  const anyFamily = spec.clusterIP === 'None' && !spec.selector;
  fill(spec, { clusterIPs: [spec.clusterIP], ipFamilyPolicy: anyFamily ? 'RequireDualStack' : 'SingleStack' });
  spec.ipFamilies ??= anyFamily && spec.ipFamilyPolicy !== 'SingleStack' ? ['IPv4', 'IPv6'] : ['IPv4'];

  let nodePort = FIRST_NODE_PORT;
  if (spec.type === 'NodePort' || spec.allocateLoadBalancerNodePorts === true) {
    for (const port of select(spec, 'ports')) port.nodePort ??= nodePort++;
  }
  if (spec.type === 'LoadBalancer' && spec.externalTrafficPolicy === 'Local') spec.healthCheckNodePort ??= nodePort;
}

function prepareDaemonSet(set: JsonObject): void {
  const annotations = child(child(set, 'metadata'), 'annotations');
  if (annotations[TEMPLATE_GENERATION] === '0') annotations[TEMPLATE_GENERATION] = '1';
}

function prepareServiceAccount(account: JsonObject): void {
  if (account.secrets) account.secrets = select(account, 'secrets').map(({ name }) => ({ ...(name && { name }) }));
}

/** The older field takes only two kinds, and each of the two fields fills in for the other. */
function prepareClaim(claim: JsonObject): void {
  const spec = child(claim, 'spec');
  const [[source], [reference]] = [select(spec, 'dataSource'), select(spec, 'dataSourceRef')];
  const kind = `${String(source?.kind)}.${String(source?.apiGroup ?? '')}`;
  if (reference) {
    const { namespace, ...local } = reference;
    if (!namespace) spec.dataSource ??= local;
  } else if (source && CLASSIC_SOURCES.includes(kind)) spec.dataSourceRef = draftOf(source);
  else delete spec.dataSource;
}

function dropDynamicConfig(node: JsonObject): void {
  delete child(node, 'spec').configSource;
  delete child(node, 'status').config;
}

function recordRequester(request: JsonObject, userInfo: UserInfo): void {
  const { username: _username, uid: _uid, groups: _groups, extra: _extra, ...spec } = child(request, 'spec');
  request.spec = { ...spec, ...draftOf(userInfo as JsonObject) };
}

function recordStoredVersion(definition: JsonObject): void {
  const stored = select(definition, 'spec.versions').find(({ storage }) => storage === true);
  if (stored) include(child(definition, 'status'), 'storedVersions', String(stored.name));
}

function markLocalService(service: JsonObject): void {
  if (child(service, 'spec').service) return;
  const message = 'Local APIServices are always available';
  append(child(service, 'status'), 'conditions', [
    { type: 'Available', status: 'True', lastTransitionTime: TIMESTAMP, reason: 'Local', message },
  ]);
}

/** By kind and group, on every write. */
export const ON_WRITE: Readonly<Record<string, (draft: JsonObject) => void>> = {
  Pod: preparePod,
  Service: prepareService,
  ServiceAccount: prepareServiceAccount,
  PersistentVolumeClaim: prepareClaim,
  Namespace: (draft) => include(child(draft, 'spec'), 'finalizers', 'kubernetes'),
  'Job.batch': prepareJob,
  'DaemonSet.apps': prepareDaemonSet,
};

export const ON_CREATE: Readonly<Record<string, (draft: JsonObject, userInfo: UserInfo) => void>> = {
  Pod: mergeLabelKeys,
  'HorizontalPodAutoscaler.autoscaling': (draft) => takeCarried(draft, IN_STATUS),
  Node: dropDynamicConfig,
  'EndpointSlice.discovery.k8s.io': (draft) =>
    select(draft, 'endpoints').forEach((each) => delete each.deprecatedTopology),
  'APIService.apiregistration.k8s.io': markLocalService,
  PersistentVolume: (draft) => (child(draft, 'status').lastPhaseTransitionTime = TIMESTAMP),
  PersistentVolumeClaim: (draft) => (draft.status = {}),
  'CertificateSigningRequest.certificates.k8s.io': recordRequester,
  'CustomResourceDefinition.apiextensions.k8s.io': recordStoredVersion,
};

/** An update of a Service keeps the addresses and ports that it was given. */
export function keepAllocations(spec: JsonObject, old: JsonObject): void {
  if (spec.type === 'ExternalName') return;
  for (const key of ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy']) {
    if (old[key] !== undefined) spec[key] ??= old[key];
  }
  if (spec.type === 'ClusterIP') return;
  if (spec.externalTrafficPolicy === 'Local' && old.healthCheckNodePort)
    spec.healthCheckNodePort ??= old.healthCheckNodePort;
  for (const port of select(spec, 'ports')) {
    const nodePort = select(old, 'ports').find(({ name }) => name === port.name)?.nodePort;
    if (nodePort) port.nodePort ??= nodePort;
  }
}
