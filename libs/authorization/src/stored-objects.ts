import {
  formatFieldSelector,
  formatSelector,
  isValidLabelRequirement,
  type GroupVersionResource,
  type KubeObject,
  type ResourceAttributes,
} from '@usher/api';
import { isNotFound, type ApiClient } from '@usher/kube';

/**
 * What a request would change or delete, as it is stored now: each object that a `deletecollection` selects, or else
 * the one that is named, which is null when it does not exist.
 */
export type ReadStored = (attributes: ResourceAttributes, signal: AbortSignal) => AsyncIterable<KubeObject | null>;

/** These are sent as a create, but delete or change the Pod that they name. */
const POD_ACTIONS = new Set(['eviction', 'binding']);

/**
 * Whether `oldObject` may be anything but null. It never is for a read or a review, which is all that Usher itself
 * sends: when kube-apiserver asks Usher about those, the answer needs no further read.
 */
export function changesStoredObjects(attributes: ResourceAttributes | undefined): attributes is ResourceAttributes {
  if (!attributes) return false;
  const { verb, group, resource, subresource = '', name } = attributes;
  if (verb === 'deletecollection') return true;
  // What is sent to a proxy goes to the workload, whatever its method.
  if (!name || (!group && subresource === 'proxy')) return false;
  if (verb === 'create') return !group && resource === 'pods' && POD_ACTIONS.has(subresource);
  return verb === 'update' || verb === 'patch' || verb === 'delete';
}

/** Reads live, and shares no read between requests: one that began earlier could miss a write that has since ended. */
export function readFromCluster(client: Reader): ReadStored {
  return async function* (attributes, signal) {
    const place = await locate(client, attributes, signal);
    if (attributes.verb !== 'deletecollection') {
      yield (place && (await client.get(place, attributes.name ?? '', { namespace: place.namespace, signal }))) ?? null;
    } else if (place) {
      yield* selected(client, place, attributes, signal);
    }
  };
}

type Reader = Pick<ApiClient, 'get' | 'list' | 'pages' | 'versions' | 'resources'>;

type Place = GroupVersionResource & { namespace?: string };

async function locate(client: Reader, attributes: ResourceAttributes, signal: AbortSignal): Promise<Place | undefined> {
  const { group = '', version = '*', resource = '', namespace } = attributes;
  // kube-apiserver reports a namespace as being inside itself.
  const isNamespace = !group && resource === 'namespaces';
  if (version !== '*') return { group, version, resource, namespace: isNamespace ? undefined : namespace };

  // Questions from `kubectl auth can-i` and CEL have no version, and may give a namespace that does not apply.
  for (const served of await client.versions(group, { signal })) {
    const found = (await client.resources(group, served, { signal })).find(({ name }) => name === resource);
    if (found) return { group, version: served, resource, namespace: found.namespaced ? namespace : undefined };
  }
  return undefined;
}

async function* selected(
  client: Reader,
  place: Place,
  attributes: ResourceAttributes,
  signal: AbortSignal,
): AsyncIterable<KubeObject> {
  const matchExpressions = attributes.labelSelector?.requirements?.filter(isValidLabelRequirement);
  const labelSelector = formatSelector({ matchExpressions });
  const fieldSelector = formatFieldSelector(attributes.fieldSelector?.requirements ?? []);
  let served = false;
  try {
    for await (const page of client.pages(place, {
      namespace: place.namespace,
      labelSelector,
      fieldSelector,
      signal,
    })) {
      served = true;
      yield* page.items;
    }
  } catch (error) {
    if (served || !isNotFound(error)) throw error;
  }
}
