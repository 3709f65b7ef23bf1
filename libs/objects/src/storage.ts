// What the server's registry does to an object between the mutating and the validating stage.
import type { UserInfo } from '@usher/api';
import { getOwn, jsonEqual, type JsonObject } from '@usher/json';
import { decodeStruct } from './decode.ts';
import { child, fill, groupKindOf, select } from './draft.ts';
import type { Struct } from './schema/types.ts';
import { GENERATED_SUFFIX, TIMESTAMP, UID } from './stand-ins.ts';
import { keepAllocations, ON_CREATE, ON_WRITE } from './strategies.ts';

/** A built-in kind's struct, or the entry in a custom resource's definition. Neither, for an unknown kind. */
interface Schema {
  struct: Struct | undefined;
  version: JsonObject | undefined;
}

const MAX_GENERATED_PREFIX = 58;

/** The built-in kinds that count their generations, as every custom resource does. */
const WITH_GENERATION = new Set(
  `CronJob CustomResourceDefinition DaemonSet Deployment DeviceClass DeviceTaintRule EndpointSlice FlowSchema Ingress
  IngressClass Job NetworkPolicy Pod PodDisruptionBudget PodTemplate PriorityClass PriorityLevelConfiguration ReplicaSet
  ReplicationController ResourceSlice StatefulSet`.split(/\s+/),
);

const countsGenerations = (draft: JsonObject): boolean =>
  WITH_GENERATION.has(String(draft.kind)) || groupKindOf(draft).endsWith('.admissionregistration.k8s.io');

const NEVER_STORED = /^(Binding|\w+\.(authentication|authorization)\.k8s\.io)$/;

/** These are created together with their status, as a kubelet registers its node. A Pod's strategy resets its own. */
const CREATED_WITH_STATUS = ['Node', 'Pod', 'ServiceCIDR.networking.k8s.io'];

/** Whether only the `status` subresource can write the status. */
function hasOwnStatus({ struct, version }: Schema): boolean {
  return struct ? struct.fields.has('status') : select(version ?? {}, 'subresources.status').length > 0;
}

function resetStatus(draft: JsonObject, struct: Struct | undefined): void {
  const type = struct?.fields.get('status')?.type;
  if (type?.form === 'struct') draft.status = decodeStruct({}, type, { path: [], onFault: undefined });
  else delete draft.status;
}

export function prepareForCreate(draft: JsonObject, schema: Schema, userInfo: UserInfo = {}): void {
  const kind = groupKindOf(draft);
  if (NEVER_STORED.test(kind)) return;
  const metadata = fill(child(draft, 'metadata'), { uid: UID, creationTimestamp: TIMESTAMP });
  if (typeof metadata.generateName === 'string') {
    metadata.name ??= metadata.generateName.slice(0, MAX_GENERATED_PREFIX) + GENERATED_SUFFIX;
  }
  if (schema.struct ? countsGenerations(draft) : schema.version) metadata.generation = 1;
  if (hasOwnStatus(schema) && !CREATED_WITH_STATUS.includes(kind)) resetStatus(draft, schema.struct);
  getOwn(ON_WRITE, kind)?.(draft);
  getOwn(ON_CREATE, kind)?.(draft, userInfo);
}

const contentOf = ({ metadata: _, ...content }: JsonObject): JsonObject => content;

/** An update cannot change the status or the server's own metadata, and keeps what was allocated. */
export function prepareForUpdate(draft: JsonObject, old: JsonObject, schema: Schema): void {
  const kind = groupKindOf(draft);
  const [oldMetadata = {}] = select(old, 'metadata');
  const metadata = child(draft, 'metadata');
  for (const key of ['uid', 'creationTimestamp', 'resourceVersion', 'generation']) {
    if (oldMetadata[key] !== undefined) metadata[key] = oldMetadata[key];
  }
  if (kind === 'Service') keepAllocations(child(draft, 'spec'), select(old, 'spec')[0] ?? {});
  getOwn(ON_WRITE, kind)?.(draft);

  if (hasOwnStatus(schema)) {
    if (old.status === undefined) delete draft.status;
    else draft.status = old.status;
  }
  if (typeof metadata.generation === 'number' && !jsonEqual(contentOf(draft), contentOf(old))) metadata.generation++;
}
