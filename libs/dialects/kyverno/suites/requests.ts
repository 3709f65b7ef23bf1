// From a suite's resource to a request, as Kyverno's CLI makes it: with no defaults but the namespace.
import type { AdmissionRequest, KubeObject, Operation } from '@usher/api';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { builtInResource, groupVersion, guessPlural } from '@usher/objects';
import type { World } from './world.ts';

const MAP_FIELDS = new Set(['annotations', 'labels', 'matchLabels', 'nodeSelector', 'data', 'stringData']);

function withMapsForNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withMapsForNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [
      key,
      each === null && MAP_FIELDS.has(key) ? {} : withMapsForNulls(each),
    ]),
  );
}

interface DefinitionSpec {
  group?: string;
  scope?: string;
  names?: { kind?: string; plural?: string };
}

function servedAs(group: string, kind: string, { objects }: World): { resource: string; namespaced: boolean } {
  const defined = objects
    .filter((object) => object.kind === 'CustomResourceDefinition')
    .map(({ spec }) => spec as DefinitionSpec | undefined)
    .find((spec) => spec?.group === group && spec.names?.kind === kind);
  const resource = defined?.names?.plural ?? guessPlural(kind);
  return builtInResource(group, kind) ?? { resource, namespaced: defined?.scope !== 'Cluster' };
}

export function normalized(written: KubeObject, world: World): KubeObject {
  const object = withMapsForNulls(written as unknown as Json) as unknown as KubeObject;
  const { namespaced } = servedAs(groupVersion(object.apiVersion).group, object.kind, world);
  return namespaced && !object.metadata.namespace
    ? { ...object, metadata: { ...object.metadata, namespace: 'default' } }
    : object;
}

export function requestOf(subject: KubeObject, operation: Operation, world: World): AdmissionRequest {
  const own = { ...groupVersion(subject.apiVersion), kind: subject.kind };
  const sub = world.values.subresources.find(
    ({ subresource: { group, version, kind } }) => group === own.group && version === own.version && kind === own.kind,
  );
  const { group, version, kind } = sub?.parentResource ?? own;
  const resource = { group, version, resource: servedAs(group, kind, world).resource };
  const object = subject as unknown as JsonObject;
  const { name, namespace } = subject.metadata;
  return {
    ...{ uid: '', operation, kind: own, resource, requestKind: own, requestResource: resource, name, namespace },
    ...(sub && { subResource: sub.subresource.name.split('/')[1] }),
    userInfo: world.userInfo,
    object: operation === 'DELETE' ? null : object,
    oldObject: operation === 'CREATE' ? null : object,
  };
}
