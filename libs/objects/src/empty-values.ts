// The server decodes a built-in object into Go structs and encodes it again before any policy sees it. A plain field
// cannot tell its zero from its absence, so `hostNetwork: false` vanishes; a pointer can, so `privileged: false` stays.
import { isJsonObject, setOwn, type Json, type JsonObject } from '@usher/json';
import { draftOf } from './draft.ts';
import { canonicalQuantity } from './quantity.ts';

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** Fields whose `false`, `0` or `""` is left out, as `key` or `parent.key`. An unknown field keeps its value. */
const ZERO_OMITTED = words(`
  apiVersion audience chapAuthDiscovery chapAuthSession clusterIP concurrencyPolicy containerName directory dnsPolicy
  effect externalName externalTrafficPolicy failureThreshold fsType generateName group healthCheckNodePort host hostIP
  hostIPC hostNetwork hostPID hostPort hostname image imagePullPolicy initialDelaySeconds iscsiInterface keyring level
  loadBalancerIP medium metadata.namespace minReadySeconds name nodeName nodePort partition path paused periodSeconds
  podManagementPolicy pool prefix priorityClassName protocol publishNotReadyAddresses pullPolicy readOnly request
  resourceVersion restartPolicy revision role schedulerName scheme secretFile secretName selfLink serviceAccount
  serviceAccountName sessionAffinity sslEnabled stdin stdinOnce storageMode subPath subPathExpr subdomain
  successThreshold targetContainerName tenant terminationMessagePath terminationMessagePolicy timeoutSeconds
  tolerations.key tolerations.operator tolerations.value env.value tty type uid volumeName whenDeleted whenScaled
  workingDir cephfs.user quobyte.user rbd.user seLinuxOptions.user
`);

/** The same keys where they are pointers. */
const ZERO_KEPT = words(`
  azureDisk.fsType azureDisk.readOnly csi.fsType csi.readOnly hostPath.type rollingUpdate.partition
  clusterTrustBundle.name
`);

/** Maps whose keys are the user's. A Service's `selector` is one too. */
const STRING_MAPS = words(`
  annotations binaryData data flexVolume.options labels matchLabels nodeSelector stringData volumeAttributes
`);

const RESOURCE_LISTS = words('limits overhead requests');
const QUANTITIES = words('divisor sizeLimit');

function mapValues(map: JsonObject, change: (value: Json) => Json): JsonObject | undefined {
  const entries = Object.entries(map).map(([key, value]) => [key, change(value)]);
  return entries.length ? (Object.fromEntries(entries) as JsonObject) : undefined;
}

function encodeField(value: Json, key: string, parent: string, plainSelector: boolean): Json | undefined {
  const listed = (names: ReadonlySet<string>): boolean => names.has(key) || names.has(`${parent}.${key}`);
  if (value === null) return undefined;
  if (key === 'fieldsV1') return draftOf(value);
  if (Array.isArray(value)) {
    const items = value.map((item) => (isJsonObject(item) ? encodeStruct(item, key, plainSelector) : draftOf(item)));
    return items.length ? items : undefined;
  }
  if (!isJsonObject(value)) {
    if (QUANTITIES.has(key)) return canonicalQuantity(value, 'nano');
    return !value && listed(ZERO_OMITTED) && !listed(ZERO_KEPT) ? undefined : value;
  }
  if (RESOURCE_LISTS.has(key)) return mapValues(value, (item) => canonicalQuantity(item ?? 0, 'milli'));
  if (listed(STRING_MAPS) || (plainSelector && key === 'selector')) return mapValues(value, (item) => item ?? '');
  return encodeStruct(value, key, plainSelector);
}

function encodeStruct(struct: JsonObject, name: string, plainSelector: boolean): JsonObject {
  const draft: JsonObject = {};
  for (const [key, value] of Object.entries(struct)) {
    const encoded = encodeField(value, key, name, plainSelector);
    if (encoded !== undefined) setOwn(draft, key, encoded);
  }
  return draft;
}

/** A draft of a built-in object as the server would encode it. */
export function withoutEmptyValues(object: JsonObject): JsonObject {
  return encodeStruct(object, '', object.kind === 'Service' || object.kind === 'ReplicationController');
}
