// What kube-apiserver's default admission plugins add before any policy runs, as far as it needs no cluster state.
import { getOwn, type JsonObject } from '@usher/json';
import { append, child, fill, groupKindOf, include, select } from './draft.ts';
import { GENERATED_SUFFIX } from './stand-ins.ts';

const TOKEN_VOLUME_PREFIX = 'kube-api-access-';
const TOKEN_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const TOKEN_SOURCES: JsonObject[] = [
  { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
  { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
  { downwardAPI: { items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }] } },
];
const SYSTEM_PRIORITIES = { 'system-cluster-critical': 2_000_000_000, 'system-node-critical': 2_000_001_000 };

function addServiceAccount(spec: JsonObject): void {
  fill(spec, { serviceAccountName: 'default', serviceAccount: 'default' });
  if (spec.automountServiceAccountToken === false) return;

  const volume = select(spec, 'volumes').find(({ name }) => String(name).startsWith(TOKEN_VOLUME_PREFIX));
  const name = volume?.name ?? TOKEN_VOLUME_PREFIX + GENERATED_SUFFIX;
  const unmounted = select(spec, 'containers|initContainers').filter((container) =>
    select(container, 'volumeMounts').every(({ mountPath }) => mountPath !== TOKEN_PATH),
  );
  for (const container of unmounted)
    append(container, 'volumeMounts', [{ name, readOnly: true, mountPath: TOKEN_PATH }]);
  if (unmounted.length && !volume) {
    append(spec, 'volumes', [{ name, projected: { sources: TOKEN_SOURCES, defaultMode: 0o644 } }]);
  }
}

function addTolerations(spec: JsonObject): void {
  for (const key of ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']) {
    const tolerated = select(spec, 'tolerations').some(
      (toleration) => (toleration.key ?? key) === key && (toleration.effect ?? 'NoExecute') === 'NoExecute',
    );
    if (!tolerated)
      append(spec, 'tolerations', [{ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 300 }]);
  }
}

function admitPod(pod: JsonObject): void {
  const spec = child(pod, 'spec');
  addServiceAccount(spec);
  addTolerations(spec);
  const priority = getOwn(SYSTEM_PRIORITIES, String(spec.priorityClassName)) ?? 0;
  fill(spec, { priority, preemptionPolicy: 'PreemptLowerPriority' });
}

function taintNode(node: JsonObject): void {
  const spec = child(node, 'spec');
  const taint = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
  if (!select(spec, 'taints').some(({ key, effect }) => key === taint.key && effect === taint.effect)) {
    append(spec, 'taints', [taint]);
  }
}

const PROTECTIONS: Readonly<Record<string, string>> = {
  PersistentVolume: 'kubernetes.io/pv-protection',
  PersistentVolumeClaim: 'kubernetes.io/pvc-protection',
  'VolumeAttributesClass.storage.k8s.io': 'kubernetes.io/vac-protection',
};

export function applyBuiltInPlugins(draft: JsonObject, created: boolean): void {
  const kind = groupKindOf(draft);
  if (kind === 'Pod') admitPod(draft);
  if (kind === 'Node' && created) taintNode(draft);
  const finalizer = getOwn(PROTECTIONS, kind);
  if (finalizer) include(child(draft, 'metadata'), 'finalizers', finalizer);
}
