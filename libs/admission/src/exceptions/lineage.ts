// Whose object a request is about. Anyone can write an owner reference, so it counts only from the owner's controller.
import type { AdmissionRequest } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';

export interface Subject {
  readonly kind: string;
  readonly name: string;
  /** Set while the server has still to complete the name. */
  readonly isPrefix?: boolean;
}

/** `what is made < apiVersion and kind of its owner`, and the account of the controller that makes it. */
const CONTROLLERS = new Map([
  ['v1 Pod < apps/v1 ReplicaSet', 'replicaset-controller'],
  ['v1 Pod < apps/v1 StatefulSet', 'statefulset-controller'],
  ['v1 Pod < apps/v1 DaemonSet', 'daemon-set-controller'],
  ['v1 Pod < batch/v1 Job', 'job-controller'],
  ['v1 Pod < v1 ReplicationController', 'replication-controller'],
  ['apps/v1 ReplicaSet < apps/v1 Deployment', 'deployment-controller'],
  ['batch/v1 Job < batch/v1 CronJob', 'cronjob-controller'],
]);

/** Every controller's name when the manager runs without `--use-service-account-credentials`. */
const CONTROLLER_MANAGER = 'system:kube-controller-manager';

/** A CronJob's Job is named for its start, in minutes since 1970. */
const SCHEDULED = /-\d{8,}$/;

const mappingAt = (parent: JsonObject | null | undefined, key: string): JsonObject =>
  parent && isJsonObject(parent[key]) ? parent[key] : {};

function ownerOf(
  { object, oldObject, userInfo }: AdmissionRequest,
  metadata: JsonObject,
  isStored: boolean,
): Subject | undefined {
  const { apiVersion, kind } = object ?? oldObject ?? {};
  const references = Array.isArray(metadata.ownerReferences) ? metadata.ownerReferences.filter(isJsonObject) : [];
  const owner = references.find(({ controller }) => controller === true);
  const account = owner && CONTROLLERS.get(`${apiVersion} ${kind} < ${owner.apiVersion} ${owner.kind}`);
  if (!account) return undefined;
  const user = userInfo?.username;
  const isController = user === `system:serviceaccount:kube-system:${account}` || user === CONTROLLER_MANAGER;
  return isController || isStored ? { kind: String(owner.kind), name: String(owner.name) } : undefined;
}

/** A Pod names only its ReplicaSet or Job, and their controllers derive those names from their own owner's. */
function makerOf({ kind, name }: Subject, labels: JsonObject): Subject[] {
  const hash = labels['pod-template-hash'];
  if (kind === 'ReplicaSet' && typeof hash === 'string' && name.endsWith(`-${hash}`)) {
    return [{ kind: 'Deployment', name: name.slice(0, -hash.length - 1) }];
  }
  return kind === 'Job' && SCHEDULED.test(name) ? [{ kind: 'CronJob', name: name.replace(SCHEDULED, '') }] : [];
}

/** The object, and then the workloads that it is made for. A stored object's sender is not known, so it is believed. */
export function lineageOf(request: AdmissionRequest, isStored: boolean): Subject[] {
  const metadata = mappingAt(request.object ?? request.oldObject, 'metadata');
  const { kind } = request.kind;
  const name = String(metadata.name || request.name || '');
  const own = name ? { kind, name } : { kind, name: String(metadata.generateName ?? ''), isPrefix: true };
  const owner = ownerOf(request, metadata, isStored);
  return owner ? [own, owner, ...makerOf(owner, mappingAt(metadata, 'labels'))] : [own];
}
