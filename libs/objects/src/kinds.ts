// The defaults that the server applies whenever it decodes an object: from the client, and again after a mutation.
import { getOwn, isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { child, draftOf, fill, select, typeOf } from './draft.ts';
import { withoutEmptyValues } from './empty-values.ts';
import { defaultClaim, defaultPod, defaultPodTemplate } from './pod.ts';

function workloadSpec(workload: JsonObject, defaults: JsonObject): JsonObject {
  const spec = fill(child(workload, 'spec'), defaults);
  defaultPodTemplate(child(spec, 'template'));
  return spec;
}

function defaultRollingUpdate(strategy: JsonObject, defaults: JsonObject): void {
  strategy.type ??= 'RollingUpdate';
  if (strategy.type === 'RollingUpdate') fill(child(strategy, 'rollingUpdate'), defaults);
}

function inheritLabels(workload: JsonObject): void {
  const [labels] = select(workload, 'spec.template.metadata.labels');
  if (labels) fill(child(workload, 'metadata'), { labels });
}

function defaultDeployment(deployment: JsonObject): void {
  const spec = workloadSpec(deployment, { replicas: 1, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 });
  defaultRollingUpdate(child(spec, 'strategy'), { maxUnavailable: '25%', maxSurge: '25%' });
}

function defaultDaemonSet(daemonSet: JsonObject): void {
  const spec = workloadSpec(daemonSet, { revisionHistoryLimit: 10 });
  defaultRollingUpdate(child(spec, 'updateStrategy'), { maxUnavailable: 1, maxSurge: 0 });
  fill(child(child(daemonSet, 'metadata'), 'annotations'), { 'deprecated.daemonset.template.generation': '0' });
}

function defaultStatefulSet(statefulSet: JsonObject): void {
  const spec = workloadSpec(statefulSet, {
    replicas: 1,
    serviceName: '',
    podManagementPolicy: 'OrderedReady',
    revisionHistoryLimit: 10,
  });
  // Unlike the other kinds, a StatefulSet that names its strategy gets no `rollingUpdate`.
  const strategy = child(spec, 'updateStrategy');
  if (strategy.type === undefined || strategy.rollingUpdate) defaultRollingUpdate(strategy, { partition: 0 });
  fill(child(spec, 'persistentVolumeClaimRetentionPolicy'), { whenDeleted: 'Retain', whenScaled: 'Retain' });
  for (const claim of select(spec, 'volumeClaimTemplates')) {
    defaultClaim(fill(claim, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' }));
    fill(child(claim, 'status'), { phase: 'Pending' });
  }
}

function defaultReplicationController(controller: JsonObject): void {
  const spec = workloadSpec(controller, { replicas: 1 });
  for (const selector of select(spec, 'template.metadata.labels')) fill(spec, { selector });
  inheritLabels(controller);
}

function defaultJobTemplate(template: JsonObject): JsonObject {
  const spec = workloadSpec(fill(template, { metadata: {} }), {});
  for (const pattern of select(spec, 'podFailurePolicy.rules.onPodConditions')) fill(pattern, { status: 'True' });
  return spec;
}

function defaultJob(job: JsonObject): void {
  const spec = defaultJobTemplate(job);
  if (spec.parallelism === undefined) spec.completions ??= 1;
  fill(spec, {
    parallelism: 1,
    backoffLimit: spec.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
    manualSelector: false,
    completionMode: 'NonIndexed',
    suspend: false,
    podReplacementPolicy: spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
  });
  inheritLabels(job);
}

function defaultCronJob(cronJob: JsonObject): void {
  const spec = fill(child(cronJob, 'spec'), {
    concurrencyPolicy: 'Allow',
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  });
  defaultJobTemplate(child(spec, 'jobTemplate'));
}

function defaultService(service: JsonObject): void {
  const spec = fill(child(service, 'spec'), { type: 'ClusterIP', sessionAffinity: 'None' });
  if (spec.sessionAffinity !== 'ClientIP') delete spec.sessionAffinityConfig;
  else fill(child(child(spec, 'sessionAffinityConfig'), 'clientIP'), { timeoutSeconds: 10800 });
  for (const port of select(spec, 'ports')) {
    port.protocol ??= 'TCP';
    port.targetPort ||= port.port ?? 0;
  }
  if (spec.type === 'ExternalName') return;
  spec.internalTrafficPolicy ??= 'Cluster';
  if (spec.type !== 'ClusterIP' || spec.externalIPs) spec.externalTrafficPolicy ??= 'Cluster';
  if (spec.type === 'LoadBalancer') spec.allocateLoadBalancerNodePorts ??= true;
}

function defaultSecret(secret: JsonObject): void {
  secret.type ??= 'Opaque';
  for (const [key, text] of select(secret, 'stringData').flatMap(Object.entries<Json>)) {
    setOwn(child(secret, 'data'), key, Buffer.from(String(text)).toString('base64'));
  }
  delete secret.stringData;
}

function defaultNamespace(namespace: JsonObject): void {
  const metadata = child(fill(namespace, { spec: {} }), 'metadata');
  if (metadata.name) child(metadata, 'labels')['kubernetes.io/metadata.name'] = metadata.name;
}

interface Kind {
  setDefaults?(draft: JsonObject): void;
  /** The status of an object that has none. */
  status?: JsonObject;
}

export const KINDS: Readonly<Record<string, Kind>> = {
  'v1 Pod': { setDefaults: defaultPod, status: {} },
  'v1 Service': { setDefaults: defaultService, status: { loadBalancer: {} } },
  'v1 Secret': { setDefaults: defaultSecret },
  'v1 ConfigMap': {},
  'v1 Namespace': { setDefaults: defaultNamespace, status: { phase: 'Active' } },
  'v1 PersistentVolumeClaim': { setDefaults: defaultClaim, status: { phase: 'Pending' } },
  'v1 ReplicationController': { setDefaults: defaultReplicationController, status: { replicas: 0 } },
  'apps/v1 Deployment': { setDefaults: defaultDeployment, status: {} },
  'apps/v1 ReplicaSet': { setDefaults: (draft) => workloadSpec(draft, { replicas: 1 }), status: { replicas: 0 } },
  'apps/v1 StatefulSet': { setDefaults: defaultStatefulSet, status: { replicas: 0, availableReplicas: 0 } },
  'apps/v1 DaemonSet': {
    setDefaults: defaultDaemonSet,
    status: { currentNumberScheduled: 0, numberMisscheduled: 0, desiredNumberScheduled: 0, numberReady: 0 },
  },
  'batch/v1 Job': { setDefaults: defaultJob, status: {} },
  'batch/v1 CronJob': { setDefaults: defaultCronJob, status: {} },
};

/** A CustomResourceDefinition's `default`s. A null counts as absent unless its field is nullable. */
function defaultBySchema(draft: Json, schema: Json | undefined): void {
  if (!isJsonObject(schema)) return;
  if (Array.isArray(draft)) for (const item of draft) defaultBySchema(item, schema.items);
  if (!isJsonObject(draft)) return;

  const [properties = {}] = select(schema, 'properties');
  for (const key of new Set([...Object.keys(draft), ...Object.keys(properties)])) {
    const field = getOwn(properties, key) ?? schema.additionalProperties;
    if (!isJsonObject(field)) continue;
    if (getOwn(draft, key) === null && field.nullable !== true) delete draft[key];
    if (field.default !== undefined) fill(draft, { [key]: field.default });
    defaultBySchema(getOwn(draft, key) ?? null, field);
  }
}

/** A draft of the object as the server decodes it. `version` is the entry of a custom resource's definition. */
export function withDefaults(object: JsonObject, version?: JsonObject): JsonObject {
  const kind = getOwn(KINDS, typeOf(object));
  if (!kind) {
    const draft = { ...draftOf(object), ...withoutEmptyValues({ metadata: object.metadata ?? {} }) };
    if (version) defaultBySchema(draft, select(version, 'schema.openAPIV3Schema')[0]);
    return draft;
  }
  const draft = fill(withoutEmptyValues(object), { metadata: {} });
  kind.setDefaults?.(draft);
  if (kind.status) fill(child(draft, 'status'), kind.status);
  return draft;
}
