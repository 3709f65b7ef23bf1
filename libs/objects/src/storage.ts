// What the server's registry does to an object between the mutating and the validating stage.
import { getOwn, jsonEqual, type JsonObject } from '@usher/json';
import { child, draftOf, fill, select, typeOf } from './draft.ts';
import { KINDS } from './kinds.ts';
import { CONTAINERS, qosClass } from './pod.ts';
import { CLUSTER_IP, FIRST_NODE_PORT, GENERATED_SUFFIX, TIMESTAMP, UID } from './stand-ins.ts';

const MAX_GENERATED_PREFIX = 58;
const APPARMOR_ANNOTATION = 'container.apparmor.security.beta.kubernetes.io/';

function appArmorProfile(annotation: string): JsonObject | undefined {
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  if (annotation === 'runtime/default') return { type: 'RuntimeDefault' };
  const [, localhostProfile] = /^localhost\/(.+)/.exec(annotation) ?? [];
  return localhostProfile ? { type: 'Localhost', localhostProfile } : undefined;
}

function preparePod(pod: JsonObject): void {
  const spec = child(pod, 'spec');
  pod.status = { phase: 'Pending', qosClass: qosClass(spec) };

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

const PREPARE: Readonly<Record<string, (draft: JsonObject) => void>> = {
  'v1 Pod': preparePod,
  'v1 Service': prepareService,
  'v1 Namespace': (draft) => fill(child(draft, 'spec'), { finalizers: ['kubernetes'] }),
  'v1 PersistentVolumeClaim': (draft) => (draft.status = {}),
  'batch/v1 Job': prepareJob,
  'apps/v1 DaemonSet': (draft) => {
    const annotations = child(child(draft, 'metadata'), 'annotations');
    if (annotations['deprecated.daemonset.template.generation'] === '0') {
      annotations['deprecated.daemonset.template.generation'] = '1';
    }
  },
};

const WITHOUT_GENERATION = ['Service', 'Secret', 'ConfigMap', 'Namespace', 'PersistentVolumeClaim'];

export function prepareForCreate(draft: JsonObject, version?: JsonObject): void {
  const metadata = fill(child(draft, 'metadata'), { uid: UID, creationTimestamp: TIMESTAMP });
  if (typeof metadata.generateName === 'string') {
    metadata.name ??= metadata.generateName.slice(0, MAX_GENERATED_PREFIX) + GENERATED_SUFFIX;
  }
  const kind = getOwn(KINDS, typeOf(draft));
  if (version || (kind && !WITHOUT_GENERATION.includes(String(draft.kind)))) metadata.generation = 1;
  if (kind?.status) draft.status = draftOf(kind.status);
  if (version && select(version, 'subresources.status').length) delete draft.status;
  getOwn(PREPARE, typeOf(draft))?.(draft);
}

/** An update cannot change the status or the server's own metadata, and keeps what was allocated. */
export function prepareForUpdate(draft: JsonObject, old: JsonObject, version?: JsonObject): void {
  const [oldMetadata = {}] = select(old, 'metadata');
  const metadata = child(draft, 'metadata');
  for (const key of ['uid', 'creationTimestamp', 'resourceVersion', 'generation']) {
    if (oldMetadata[key] !== undefined) metadata[key] = oldMetadata[key];
  }
  if (typeOf(draft) === 'v1 Service') keepAllocations(child(draft, 'spec'), select(old, 'spec')[0] ?? {});
  getOwn(PREPARE, typeOf(draft))?.(draft);

  if (getOwn(KINDS, typeOf(draft))?.status || (version && select(version, 'subresources.status').length)) {
    if (old.status === undefined) delete draft.status;
    else draft.status = old.status;
  }
  if (typeof metadata.generation === 'number' && !jsonEqual(draft.spec, old.spec)) metadata.generation++;
}

function keepAllocations(spec: JsonObject, old: JsonObject): void {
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
