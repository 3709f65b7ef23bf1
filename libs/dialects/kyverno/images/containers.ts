// Where Pods and workloads keep their images.
import type { AdmissionRequest } from '@usher/api';
import { fieldOf, type Json, type JsonObject } from '@usher/json';

export const CONTAINER_LISTS = ['containers', 'initContainers', 'ephemeralContainers'] as const;

const TEMPLATE = ['spec', 'template', 'spec'];

const POD_SPECS = new Map([
  ['/pods', ['spec']],
  ['/replicationcontrollers', TEMPLATE],
  ['apps/daemonsets', TEMPLATE],
  ['apps/deployments', TEMPLATE],
  ['apps/replicasets', TEMPLATE],
  ['apps/statefulsets', TEMPLATE],
  ['batch/jobs', TEMPLATE],
  ['batch/cronjobs', ['spec', 'jobTemplate', ...TEMPLATE]],
]);

const pathOf = ({ resource }: AdmissionRequest): string[] | undefined =>
  POD_SPECS.get(`${resource.group}/${resource.resource}`);

/** By the name of the list. Empty for a resource that has no Pod. A DELETE's are those of the old object. */
export function containerImages(request: AdmissionRequest): Map<string, string[]> {
  const path = pathOf(request);
  if (!path) return new Map();
  const spec = path.reduce<Json | undefined>(fieldOf, request.object ?? request.oldObject);
  return new Map(
    CONTAINER_LISTS.map((list) => {
      const containers = fieldOf(spec, list);
      const images = Array.isArray(containers) ? containers.map((container) => fieldOf(container, 'image')) : [];
      return [list, images.filter((image) => typeof image === 'string')];
    }),
  );
}

/** The request's object, with the images of `lists` replaced where `pins` has them. */
export function withImages(
  request: AdmissionRequest,
  lists: readonly string[],
  pins: ReadonlyMap<unknown, string>,
): JsonObject {
  const pinned = (container: Json): Json => {
    const image = pins.get(fieldOf(container, 'image'));
    return image ? { ...(container as JsonObject), image } : container;
  };
  function replaced(value: JsonObject, [step, ...rest]: readonly string[]): JsonObject {
    if (step) return { ...value, [step]: replaced(value[step] as JsonObject, rest) };
    const changed = lists.flatMap((list) => (Array.isArray(value[list]) ? [[list, value[list].map(pinned)]] : []));
    return { ...value, ...Object.fromEntries(changed) };
  }
  return replaced(request.object as JsonObject, pathOf(request) ?? []);
}
