// The Pod that a workload's controller would ask for, and the account that it would ask as.
import { getOwn, type JsonObject } from '@usher/json';
import type { UserInfo } from '@usher/api';
import { append, child, draftOf, fill, select, typeOf } from './draft.ts';
import { atValidatingStage } from './stages.ts';
import { NODE_NAME, REVISION_HASH, UID } from './stand-ins.ts';

const labelsOf = (pod: JsonObject): JsonObject => child(child(pod, 'metadata'), 'labels');
const nameOf = (object: JsonObject): string => String(select(object, 'metadata')[0]?.name);

function ownedBy(owner: JsonObject, template: JsonObject | undefined, type: JsonObject): JsonObject {
  const { metadata: templateMetadata = {}, spec = {} } = draftOf(template ?? {});
  const { labels, annotations, finalizers } = templateMetadata as JsonObject;
  const { namespace, uid = UID } = select(owner, 'metadata')[0] ?? {};
  const { apiVersion = '', kind = '' } = owner;
  const metadata = {
    ...(namespace && { namespace }),
    ...(labels && { labels }),
    ...(annotations && { annotations }),
    ...(finalizers && { finalizers }),
    generateName: `${nameOf(owner)}-`,
    ownerReferences: [{ apiVersion, kind, name: nameOf(owner), uid, controller: true, blockOwnerDeletion: true }],
  };
  return { ...type, metadata, spec };
}

function templatePod(owner: JsonObject): JsonObject {
  return ownedBy(owner, select(owner, 'spec.template')[0], { apiVersion: 'v1', kind: 'Pod' });
}

function deploymentPod(deployment: JsonObject): JsonObject {
  const metadata = { ...select(deployment, 'metadata')[0], name: `${nameOf(deployment)}-${REVISION_HASH}` };
  const pod = templatePod({ ...deployment, kind: 'ReplicaSet', metadata });
  labelsOf(pod)['pod-template-hash'] = REVISION_HASH;
  return pod;
}

function statefulSetPod(set: JsonObject): JsonObject {
  const pod = templatePod(set);
  const ordinal = String(select(set, 'spec.ordinals')[0]?.start ?? 0);
  const name = `${nameOf(set)}-${ordinal}`;
  child(pod, 'metadata').name = name;
  Object.assign(labelsOf(pod), {
    'apps.kubernetes.io/pod-index': ordinal,
    'controller-revision-hash': `${nameOf(set)}-${REVISION_HASH}`,
    'statefulset.kubernetes.io/pod-name': name,
  });

  const spec = child(pod, 'spec');
  const claims = select(set, 'spec.volumeClaimTemplates').map(nameOf);
  spec.hostname = name;
  spec.subdomain = select(set, 'spec')[0]?.serviceName ?? '';
  spec.volumes = [
    ...claims.map((claim) => ({ name: claim, persistentVolumeClaim: { claimName: `${claim}-${name}` } })),
    ...select(spec, 'volumes').filter((volume) => !claims.includes(String(volume.name))),
  ];
  return pod;
}

function daemonSetPod(set: JsonObject): JsonObject {
  const pod = templatePod(set);
  Object.assign(labelsOf(pod), { 'controller-revision-hash': REVISION_HASH, 'pod-template-generation': '1' });

  const spec = child(pod, 'spec');
  const taints = ['not-ready', 'unreachable', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'];
  if (spec.hostNetwork) taints.push('network-unavailable');
  taints.forEach((taint, index) => {
    const [key, effect] = [`node.kubernetes.io/${taint}`, index < 2 ? 'NoExecute' : 'NoSchedule'];
    const same = select(spec, 'tolerations').find(
      (each) => each.key === key && each.effect === effect && each.operator === 'Exists',
    );
    if (same) delete same.tolerationSeconds;
    else append(spec, 'tolerations', [{ key, operator: 'Exists', effect }]);
  });
  child(child(spec, 'affinity'), 'nodeAffinity').requiredDuringSchedulingIgnoredDuringExecution = {
    nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [NODE_NAME] }] }],
  };
  return pod;
}

function jobPod(job: JsonObject): JsonObject {
  const pod = templatePod(job);
  const metadata = child(pod, 'metadata');
  metadata.finalizers = [metadata.finalizers ?? [], 'batch.kubernetes.io/job-tracking'].flat();
  const [{ completionMode, backoffLimitPerIndex } = {}] = select(job, 'spec');
  if (completionMode !== 'Indexed') return pod;
  if (backoffLimitPerIndex !== undefined)
    child(metadata, 'annotations')['batch.kubernetes.io/job-index-failure-count'] = '0';

  const index = 'batch.kubernetes.io/job-completion-index';
  labelsOf(pod)[index] = child(metadata, 'annotations')[index] = '0';
  metadata.generateName = `${nameOf(job)}-0-`;
  const spec = child(pod, 'spec');
  spec.hostname = `${nameOf(job)}-0`;
  const variable = {
    name: 'JOB_COMPLETION_INDEX',
    valueFrom: { fieldRef: { fieldPath: `metadata.labels['${index}']` } },
  };
  for (const container of select(spec, 'containers|initContainers')) {
    if (select(container, 'env').every(({ name }) => name !== variable.name)) append(container, 'env', [variable]);
  }
  return pod;
}

function cronJobPod(cronJob: JsonObject): JsonObject {
  const job = ownedBy(cronJob, select(cronJob, 'spec.jobTemplate')[0], { apiVersion: 'batch/v1', kind: 'Job' });
  fill(child(job, 'metadata'), { name: `${nameOf(cronJob)}-00000000` });
  return jobPod(atValidatingStage(job));
}

const CONTROLLERS: Readonly<Record<string, [account: string, pod: (workload: JsonObject) => JsonObject]>> = {
  'apps/v1 Deployment': ['replicaset-controller', deploymentPod],
  'apps/v1 ReplicaSet': ['replicaset-controller', templatePod],
  'apps/v1 StatefulSet': ['statefulset-controller', statefulSetPod],
  'apps/v1 DaemonSet': ['daemon-set-controller', daemonSetPod],
  'batch/v1 Job': ['job-controller', jobPod],
  'batch/v1 CronJob': ['job-controller', cronJobPod],
  'v1 ReplicationController': ['replication-controller', templatePod],
};

export const WORKLOAD_TYPES: readonly string[] = Object.keys(CONTROLLERS);

export function podOf(workload: JsonObject): { pod: JsonObject; userInfo: UserInfo } | undefined {
  const controller = getOwn(CONTROLLERS, typeOf(workload));
  if (!controller) return undefined;
  const [account, makePod] = controller;
  const groups = ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'];
  return { pod: makePod(workload), userInfo: { username: `system:serviceaccount:kube-system:${account}`, groups } };
}
