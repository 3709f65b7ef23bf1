import type { Json, JsonObject } from '@usher/json';
import { child, fill, select } from '../draft.ts';
import { formatQuantity, parseQuantity, type Quantity } from '../quantity.ts';

export const CONTAINERS = 'containers|initContainers|ephemeralContainers';

/** A reference that the server can parse: a registry, a path in lower case, a tag and a digest. */
const IMAGE = /^(?:[a-zA-Z\d.:[\]-]+\/)?[a-z\d][a-z\d._/-]*(?::(\w[\w.-]{0,127}))?(@\w+:[\da-f]{32,})?$/;

function pullPolicy(image: Json | undefined): string {
  const [valid, tag, digest] = (typeof image === 'string' && IMAGE.exec(image)) || [];
  return valid && (tag ?? digest ?? 'latest') === 'latest' ? 'Always' : 'IfNotPresent';
}

function defaultContainer(container: JsonObject): void {
  container.imagePullPolicy ??= pullPolicy(container.image);
}

function defaultPodSpec(spec: JsonObject): void {
  const account = spec.serviceAccountName ?? spec.serviceAccount;
  if (account !== undefined) spec.serviceAccountName = spec.serviceAccount = account;
}

/** What a Pod gets, and a template does not. */
function defaultPod(pod: JsonObject): void {
  const spec = child(pod, 'spec');
  spec.enableServiceLinks ??= true;
  if (Number(spec.terminationGracePeriodSeconds) < 0) spec.terminationGracePeriodSeconds = 1;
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
  for (const port of select(spec, 'containers|initContainers.ports')) {
    if (port.containerPort) port.hostPort ??= port.containerPort;
  }
}

/** The single field is older than the list, and wins where they disagree. */
function alignPodIps(status: JsonObject): void {
  const first = select(status, 'podIPs')[0]?.ip;
  if (status.podIP && status.podIP !== first) status.podIPs = [{ ip: status.podIP }];
  else if (first) status.podIP = first;
}

export const POD_DEFAULTS = {
  'core.PodStatus': alignPodIps,
  'core.Pod': defaultPod,
  'core.PodSpec': defaultPodSpec,
  'core.Container': defaultContainer,
  'core.EphemeralContainer': defaultContainer,
  'core.ImageVolumeSource': (image: JsonObject) => (image.pullPolicy ??= pullPolicy(image.reference)),
  'core.Volume': (volume: JsonObject) => Object.keys(volume).length === 1 && fill(volume, { emptyDir: {} }),
};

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
