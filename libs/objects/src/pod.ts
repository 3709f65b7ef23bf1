import type { Json, JsonObject } from '@usher/json';
import { child, fill, select } from './draft.ts';
import { formatQuantity, parseQuantity, type Quantity } from './quantity.ts';

export const CONTAINERS = 'containers|initContainers|ephemeralContainers';
const PROBES = `${CONTAINERS}.livenessProbe|readinessProbe|startupProbe`;
const HTTP_GET = { path: '/', scheme: 'HTTP' };

/** Defaults of whatever is present at a path below a Pod's spec. */
const DEFAULTS: [path: string, defaults: JsonObject][] = [
  [CONTAINERS, { resources: {}, terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File' }],
  [`${CONTAINERS}.ports`, { protocol: 'TCP' }],
  [PROBES, { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 }],
  [`${PROBES}.httpGet`, HTTP_GET],
  [`${PROBES}.grpc`, { service: '' }],
  [`${CONTAINERS}.lifecycle.postStart|preStop.httpGet`, HTTP_GET],
  [`${CONTAINERS}.env.valueFrom.fileKeyRef`, { optional: false }],
  ['volumes.secret|configMap|downwardAPI|projected', { defaultMode: 0o644 }],
  ['volumes.projected.sources.serviceAccountToken', { expirationSeconds: 3600 }],
  ['volumes.hostPath', { type: '' }],
  ['volumes.iscsi', { iscsiInterface: 'default' }],
  ['volumes.rbd', { pool: 'rbd', user: 'admin', keyring: '/etc/ceph/keyring' }],
  ['volumes.azureDisk', { cachingMode: 'ReadWrite', fsType: 'ext4', readOnly: false, kind: 'Shared' }],
  ['volumes.scaleIO', { storageMode: 'ThinProvisioned', fsType: 'xfs' }],
];

const DOWNWARD_API = [
  `${CONTAINERS}.env.valueFrom`,
  'volumes.downwardAPI.items',
  'volumes.projected.sources.downwardAPI.items',
];

function pullPolicy(image: Json | undefined): string {
  if (typeof image !== 'string') return 'IfNotPresent';
  const [name = '', digest] = image.split('@');
  const [, tag = digest ? '' : 'latest'] = name.slice(name.lastIndexOf('/') + 1).split(':');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

export function defaultClaim(claim: JsonObject): void {
  fill(claim, { metadata: {} });
  fill(child(claim, 'spec'), { resources: {}, volumeMode: 'Filesystem' });
}

/** What a Pod and a Pod template share. */
export function defaultPodTemplate(template: JsonObject): void {
  const spec = fill(child(fill(template, { metadata: {} }), 'spec'), {
    restartPolicy: 'Always',
    terminationGracePeriodSeconds: 30,
    dnsPolicy: 'ClusterFirst',
    securityContext: {},
    schedulerName: 'default-scheduler',
  });
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  if (account !== undefined) spec.serviceAccountName = spec.serviceAccount = account;

  for (const [path, defaults] of DEFAULTS) for (const each of select(spec, path)) fill(each, defaults);
  for (const path of DOWNWARD_API) {
    for (const each of select(spec, `${path}.fieldRef`)) fill(each, { apiVersion: 'v1' });
    for (const each of select(spec, `${path}.resourceFieldRef`)) fill(each, { divisor: '0' });
  }
  for (const container of select(spec, CONTAINERS)) container.imagePullPolicy ??= pullPolicy(container.image);
  for (const image of select(spec, 'volumes.image')) image.pullPolicy ??= pullPolicy(image.reference);
  for (const volume of select(spec, 'volumes')) if (Object.keys(volume).length === 1) volume.emptyDir ??= {};
  select(spec, 'volumes.ephemeral.volumeClaimTemplate').forEach(defaultClaim);
}

export function defaultPod(pod: JsonObject): void {
  defaultPodTemplate(pod);
  const spec = fill(child(pod, 'spec'), { enableServiceLinks: true });
  for (const resources of select(spec, 'containers|initContainers.resources')) {
    for (const limits of select(resources, 'limits')) fill(child(resources, 'requests'), limits);
  }
  for (const limits of select(spec, 'resources.limits')) {
    const requests = child(child(spec, 'resources'), 'requests');
    for (const name of ['cpu', 'memory']) {
      const total = containerRequests(spec, name);
      if (total) requests[name] ??= formatQuantity(total);
    }
    fill(requests, limits);
  }
  if (spec.hostNetwork !== true) return;
  for (const port of select(spec, 'containers|initContainers.ports')) port.hostPort ??= port.containerPort ?? 0;
}

/** The most that the containers ask for at one time: sidecars stay, other init containers run one by one. */
function containerRequests(spec: JsonObject, name: string): Quantity | undefined {
  let format: Quantity['format'] | undefined;
  const requestOf = (container: JsonObject): bigint => {
    const quantity = parseQuantity(select(container, 'resources.requests')[0]?.[name]);
    format ??= quantity?.format;
    return quantity?.nanos ?? 0n;
  };
  const main = select(spec, 'containers').reduce((sum, container) => sum + requestOf(container), 0n);
  let [sidecars, peak] = [0n, 0n];
  for (const container of select(spec, 'initContainers')) {
    const running = sidecars + requestOf(container);
    if (container.restartPolicy === 'Always') sidecars = running;
    if (running > peak) peak = running;
  }
  return format && { nanos: main + sidecars > peak ? main + sidecars : peak, format };
}

export function qosClass(spec: JsonObject): string {
  const podLevel = select(spec, 'resources');
  const pairs = (podLevel.length ? podLevel : select(spec, 'containers|initContainers.resources')).flatMap(
    (resources) =>
      ['cpu', 'memory'].map((name) =>
        ['requests', 'limits'].map((side) => parseQuantity(select(resources, side)[0]?.[name])?.nanos ?? 0n),
      ),
  );
  if (pairs.every(([request, limit]) => !request && !limit)) return 'BestEffort';
  return pairs.every(([request, limit]) => limit && request === limit) ? 'Guaranteed' : 'Burstable';
}
