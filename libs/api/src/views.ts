import { isJsonObject } from '@usher/json';
import type { ClusterView, KubeObject } from './types.ts';

const NAME_LABEL = 'kubernetes.io/metadata.name';

/** With no cluster, every namespace exists and has only its name label. */
export const noCluster: ClusterView = {
  namespace: (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels: { [NAME_LABEL]: name } } }),
  definition: () => undefined,
};

/** Answers from the Namespaces and CRDs among `objects`, and from `fallback` for any that are not there. */
export function objectsView(objects: readonly KubeObject[], fallback: ClusterView = noCluster): ClusterView {
  const namespaces = new Map<string, KubeObject>();
  const definitions = new Map<string, KubeObject>();
  for (const object of objects) {
    const { apiVersion, kind, metadata, spec } = object;
    if (apiVersion === 'v1' && kind === 'Namespace') {
      // The server sets this label on every namespace, so files rarely spell it out.
      const labels = { ...metadata.labels, [NAME_LABEL]: metadata.name };
      namespaces.set(metadata.name, { ...object, metadata: { ...metadata, labels } } as KubeObject);
    } else if (kind === 'CustomResourceDefinition' && isJsonObject(spec) && isJsonObject(spec.names)) {
      definitions.set(`${String(spec.names.plural)}.${String(spec.group)}`, object);
    }
  }
  return {
    namespace: (name) => namespaces.get(name) ?? fallback.namespace(name),
    definition: (group, resource) => definitions.get(`${resource}.${group}`) ?? fallback.definition(group, resource),
    openApi: (group, version) => fallback.openApi?.(group, version),
  };
}
