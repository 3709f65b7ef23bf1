import { jsonEqual, setOwn, type Json, type JsonObject } from '@usher/json';
import { autoscalerToV1, autoscalerToV2, takeCarried } from '../convert/autoscaler.ts';
import { child, fill, select } from '../draft.ts';

function defaultServiceSpec(spec: JsonObject): void {
  if (spec.sessionAffinity === 'None') delete spec.sessionAffinityConfig;
  if (spec.sessionAffinity === 'ClientIP') {
    fill(child(child(spec, 'sessionAffinityConfig'), 'clientIP'), { timeoutSeconds: 10800 });
  }
  for (const port of select(spec, 'ports')) port.targetPort ||= port.port ?? 0;
  const onNodes = spec.type === 'NodePort' || spec.type === 'LoadBalancer';
  if (!onNodes && spec.type !== 'ClusterIP') return;
  spec.internalTrafficPolicy ??= 'Cluster';
  if (onNodes || spec.externalIPs) spec.externalTrafficPolicy ??= 'Cluster';
  if (spec.type === 'LoadBalancer') spec.allocateLoadBalancerNodePorts ??= true;
}

function defaultService(service: JsonObject): void {
  if (select(service, 'spec')[0]?.type !== 'LoadBalancer') return;
  for (const ingress of select(service, 'status.loadBalancer.ingress')) if (ingress.ip) ingress.ipMode ??= 'VIP';
}

function defaultSecret(secret: JsonObject): void {
  for (const [key, text] of select(secret, 'stringData').flatMap(Object.entries<Json>)) {
    setOwn(child(secret, 'data'), key, Buffer.from(String(text)).toString('base64'));
  }
  delete secret.stringData;
}

function defaultNamespace(namespace: JsonObject): void {
  const metadata = child(namespace, 'metadata');
  if (metadata.name) child(metadata, 'labels')['kubernetes.io/metadata.name'] = metadata.name;
}

function defaultLimitRangeItem(item: JsonObject): void {
  if (item.type !== 'Container') return;
  for (const max of select(item, 'max')) fill(child(item, 'default'), max);
  for (const amounts of select(item, 'default|min')) fill(child(item, 'defaultRequest'), amounts);
}

/** The single field is older than the list, and wins where they disagree. */
function alignPodCidrs(spec: JsonObject): void {
  const [first] = Array.isArray(spec.podCIDRs) ? spec.podCIDRs : [];
  if (spec.podCIDR && spec.podCIDR !== first) spec.podCIDRs = [spec.podCIDR];
  else if (first) spec.podCIDR = first;
}

const RBAC = 'rbac.authorization.k8s.io';

function defaultSubject(subject: JsonObject): void {
  if (subject.kind === 'User' || subject.kind === 'Group') subject.apiGroup ??= RBAC;
}

function defaultScalingBehavior(behavior: JsonObject, written: JsonObject): void {
  const policy = (type: string, value: number): JsonObject => ({ type, value, periodSeconds: 15 });
  fill(child(behavior, 'scaleUp'), {
    stabilizationWindowSeconds: 0,
    selectPolicy: 'Max',
    policies: [policy('Pods', 4), policy('Percent', 100)],
  });
  fill(child(behavior, 'scaleDown'), { selectPolicy: 'Max', policies: [policy('Percent', 100)] });
  // An empty list is not replaced.
  for (const key of ['scaleUp', 'scaleDown']) {
    if (jsonEqual(select(written, key)[0]?.policies, [])) delete child(behavior, key).policies;
  }
}

/** The server holds an autoscaler as v2, so what v1's annotations carry counts, and is written anew. */
function defaultAutoscalerV1(autoscaler: JsonObject, written: JsonObject): void {
  if (select(written, 'spec')[0]?.targetCPUUtilizationPercentage == null) {
    delete child(autoscaler, 'spec').targetCPUUtilizationPercentage;
  }
  autoscalerToV2(autoscaler);
  autoscalerToV1(autoscaler);
}

function defaultConversion(conversion: JsonObject): void {
  for (const webhook of select(conversion, 'webhook')) {
    if (Object.keys(webhook).length) webhook.conversionReviewVersions ??= null;
    else delete conversion.webhook;
  }
}

function defaultDefinition(definition: JsonObject, written: JsonObject): void {
  const spec = child(definition, 'spec');
  if (!select(written, 'spec.conversion').length) spec.conversion = { strategy: 'None' };
  const names = child(spec, 'names');
  if (typeof names.kind === 'string' && names.kind) {
    fill(names, { singular: names.kind.toLowerCase(), listKind: `${names.kind}List` });
  }
  const stored = select(spec, 'versions').find(({ storage }) => storage === true);
  const status = child(definition, 'status');
  if (stored && !(Array.isArray(status.storedVersions) && status.storedVersions.length)) {
    status.storedVersions = [stored.name ?? ''];
  }
}

function defaultDeviceCount(request: JsonObject): void {
  request.allocationMode ??= 'ExactCount';
  if (request.allocationMode === 'ExactCount') request.count ??= 1;
}

export const OTHER_DEFAULTS = {
  'core.Service': defaultService,
  'core.ServiceSpec': defaultServiceSpec,
  'core.Secret': defaultSecret,
  'core.Namespace': defaultNamespace,
  'core.LimitRangeItem': defaultLimitRangeItem,
  'core.NodeSpec': alignPodCidrs,
  'core.NodeStatus': (status: JsonObject) => status.capacity && fill(status, { allocatable: status.capacity }),
  'core.PersistentVolume': (volume: JsonObject) =>
    fill(child(volume, 'spec'), { persistentVolumeReclaimPolicy: 'Retain', volumeMode: 'Filesystem' }),
  'networking.NetworkPolicySpec': (spec: JsonObject) =>
    fill(spec, { policyTypes: spec.egress ? ['Ingress', 'Egress'] : ['Ingress'] }),
  'rbac.Subject': defaultSubject,
  'autoscaling.HorizontalPodAutoscalerBehavior': defaultScalingBehavior,
  'autoscaling.v1.HorizontalPodAutoscaler': defaultAutoscalerV1,
  'autoscaling.v2.HorizontalPodAutoscaler': (autoscaler: JsonObject) => takeCarried(autoscaler),
  'apiextensions.CustomResourceDefinition': defaultDefinition,
  'apiextensions.CustomResourceConversion': defaultConversion,
  'resource.ExactDeviceRequest': defaultDeviceCount,
  'resource.DeviceSubRequest': defaultDeviceCount,
  'resource.v1beta1.DeviceRequest': (request: JsonObject) => request.deviceClassName && defaultDeviceCount(request),
};
