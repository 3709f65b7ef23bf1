import type { AdmissionRequest, GroupVersionResource } from '@usher/api';
import { apiVersionOf, BUILT_IN_RESOURCES, convertObject } from '@usher/objects';
import type { Lookups } from '../lookups.ts';

export interface GroupVersion {
  readonly group: string;
  readonly version: string;
}

export interface Equivalents {
  /** Every version of the resource, or undefined when Usher does not know the resource. */
  readonly versions: readonly GroupVersion[] | undefined;
  /** Whether Usher can turn one version into another. It cannot where a webhook does that. */
  readonly convertible: boolean;
}

interface DefinitionSpec {
  versions?: { name: string }[];
  conversion?: { strategy?: string };
}

export const sameVersion = (left: GroupVersion, right: GroupVersion): boolean =>
  left.version === right.version && left.group === right.group;

/** Events are the one resource that two groups serve. */
const storageOf = ({ group, resource }: GroupVersionResource): string =>
  `${resource}.${group === 'events.k8s.io' ? '' : group}`;

let builtInVersions: Map<string, GroupVersion[]> | undefined;

function builtInVersionsOf(resource: GroupVersionResource): GroupVersion[] | undefined {
  if (!builtInVersions) {
    builtInVersions = new Map();
    for (const each of BUILT_IN_RESOURCES) {
      builtInVersions.set(storageOf(each), [...(builtInVersions.get(storageOf(each)) ?? []), each]);
    }
  }
  return builtInVersions.get(storageOf(resource));
}

export function equivalentsOf(request: AdmissionRequest, lookups: Lookups): Equivalents {
  const { resource } = request;
  const convertible = !followsResourceVersion(request);
  const builtIn = builtInVersionsOf(resource);
  if (builtIn) {
    // A version that the table lacks means an older or a newer cluster, which may have yet others.
    const isKnown = builtIn.some((each) => sameVersion(each, resource));
    return { versions: isKnown ? builtIn : undefined, convertible: isKnown };
  }
  const spec = lookups.definition(resource.group, resource.resource)?.spec as DefinitionSpec | undefined;
  if (!spec?.versions) return { versions: undefined, convertible: false };
  return {
    versions: spec.versions.map(({ name }) => ({ group: resource.group, version: name })),
    convertible: convertible || (spec.conversion?.strategy ?? 'None') === 'None',
  };
}

/** False for a subresource of another kind, such as `scale`, which is the same in every version of its parent. */
const followsResourceVersion = ({ kind, resource }: AdmissionRequest): boolean => sameVersion(kind, resource);

/** Hooks that need the same version share one conversion. */
const conversions = new WeakMap<AdmissionRequest, AdmissionRequest>();

/** Only for a request whose `Equivalents` are convertible. */
export function convertRequest(request: AdmissionRequest, to: GroupVersion): AdmissionRequest {
  let known = conversions.get(request);
  if (!known || !sameVersion(known.resource, to)) conversions.set(request, (known = converted(request, to)));
  return known;
}

function converted(request: AdmissionRequest, to: GroupVersion): AdmissionRequest {
  const { kind, resource, object, oldObject } = request;
  const { group, version } = to;
  return {
    ...request,
    resource: { ...resource, group, version },
    requestKind: request.requestKind ?? kind,
    requestResource: request.requestResource ?? resource,
    ...(followsResourceVersion(request) && {
      kind: { ...kind, group, version },
      object: object && convertObject(object, apiVersionOf(to)),
      oldObject: oldObject && convertObject(oldObject, apiVersionOf(to)),
    }),
  };
}
