import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { stringifyYaml, type Problem } from '@usher/manifests';

/** What could be converted, and what could not or needs a look. */
export interface Conversion {
  objects: JsonObject[];
  problems: Problem[];
}

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export const mappingOf = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});

export function describeObject(object: JsonObject): string {
  const { name = '', namespace } = mappingOf(object.metadata);
  return `${String(object.kind)} ${JSON.stringify(namespace ? `${String(namespace)}/${String(name)}` : String(name))}`;
}

/** Keeps what an author writes, and drops what a server or kubectl adds. */
export function withoutServerFields(object: JsonObject): JsonObject {
  const { apiVersion = null, kind = null, metadata, status, ...rest } = object;
  const { name = null, namespace, labels, annotations: all } = mappingOf(metadata);
  const { [LAST_APPLIED]: lastApplied, ...annotations } = mappingOf(all);
  const kept = {
    name,
    ...(namespace ? { namespace } : {}),
    ...(labels ? { labels } : {}),
    ...(Object.keys(annotations).length > 0 && { annotations }),
  };
  return { apiVersion, kind, metadata: kept, ...rest };
}

/** Changes an object's name and, for a binding, the name of its policy. */
export function renamed(object: JsonObject, rename: (name: string) => string): JsonObject {
  const [metadata, spec] = [mappingOf(object.metadata), mappingOf(object.spec)];
  return {
    ...object,
    metadata: { ...metadata, name: rename(String(metadata.name)) },
    ...(typeof spec.policyName === 'string' && { spec: { ...spec, policyName: rename(spec.policyName) } }),
  };
}

export function asWarning(problem: Problem): Problem {
  return { ...problem, severity: 'warning' };
}

/** With no comment and no empty document, either of which a kube-apiserver would refuse in a static manifest. */
export function manifestsText(objects: readonly JsonObject[]): string {
  return objects.map(stringifyYaml).join('---\n');
}
