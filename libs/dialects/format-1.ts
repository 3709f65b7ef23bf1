// A configuration with a list for each kind: snapshot format 1, and what the package's entry point takes and gives.
import { extended, perObject } from '@usher/basics';
import { compareResources, type Configuration, type Parameters, type Resource } from '@usher/manifests';
import type * as Kubernetes from './kubernetes/resources.ts';
import type { WasmPolicy } from './kubewarden/resources.ts';
import type { AuthorizationPolicy } from './usher/authorization-policy.ts';

/** Each list is sorted by name, bytewise. */
interface PolicyLists {
  validatingPolicies: Kubernetes.ValidatingAdmissionPolicy[];
  validatingBindings: Kubernetes.ValidatingAdmissionPolicyBinding[];
  mutatingPolicies: Kubernetes.MutatingAdmissionPolicy[];
  mutatingBindings: Kubernetes.MutatingAdmissionPolicyBinding[];
}

/** Only a repository's webhook may name a Service instead. */
type ByUrl<T extends Kubernetes.WebhookConfiguration> = Omit<T, 'webhooks'> & {
  webhooks?: (NonNullable<T['webhooks']>[number] & { clientConfig: { url: string } })[];
};

interface Lists extends PolicyLists {
  validatingWebhooks: ByUrl<Kubernetes.ValidatingWebhookConfiguration>[];
  mutatingWebhooks: ByUrl<Kubernetes.MutatingWebhookConfiguration>[];
  wasmPolicies: WasmPolicy[];
  authorizationPolicies: AuthorizationPolicy[];
}

export interface ListedConfiguration extends Lists, Omit<Configuration, 'resources' | 'api'> {
  api?: { state: 'unloaded' } | ({ state: 'loaded'; parameters: Parameters[] } & PolicyLists);
  /** The resources that belong in no list. Format 1 has none. */
  resources?: Resource[];
}

const KUBERNETES = 'admissionregistration.k8s.io/v1';

/** In the order in which format 1 writes them, which its hash depends on. */
const POLICY_LISTS: Record<keyof PolicyLists, string[]> = {
  validatingPolicies: [`${KUBERNETES} ValidatingAdmissionPolicy`],
  validatingBindings: [`${KUBERNETES} ValidatingAdmissionPolicyBinding`],
  mutatingPolicies: [`${KUBERNETES} MutatingAdmissionPolicy`],
  mutatingBindings: [`${KUBERNETES} MutatingAdmissionPolicyBinding`],
};

const LISTS: Record<keyof Lists, string[]> = {
  ...POLICY_LISTS,
  validatingWebhooks: [`${KUBERNETES} ValidatingWebhookConfiguration`],
  mutatingWebhooks: [`${KUBERNETES} MutatingWebhookConfiguration`],
  wasmPolicies: ['policies.kubewarden.io/v1 ClusterAdmissionPolicy', 'policies.kubewarden.io/v1 AdmissionPolicy'],
  authorizationPolicies: ['usher/v1 AuthorizationPolicy'],
};

export const FORMAT_1_FIELDS = [
  ...Object.keys(LISTS),
  'hashes',
  'kubeConfigFiles',
  'authorization',
  'authorizationHash',
  'api',
];
export const FORMAT_1_API_FIELDS = ['state', ...Object.keys(POLICY_LISTS), 'parameters'];

/** By its kind, a listed resource's API version and list. */
const PLACES = new Map(
  Object.entries(LISTS).flatMap(([list, types]) =>
    types.map((type) => [type.split(' ')[1], { apiVersion: type.split(' ')[0], list }] as const),
  ),
);

/** Whatever its tier. */
export function listOf({ apiVersion, kind }: Resource): string | undefined {
  const place = PLACES.get(kind);
  return place?.apiVersion === apiVersion ? place.list : undefined;
}

const hasList = (resource: Resource): boolean => resource.tier !== 'repository' && listOf(resource) !== undefined;

const withoutTier = perObject(({ tier: _, ...resource }: Resource): Resource => resource);

function listsOf<T>(names: Record<keyof T, unknown>, resources: readonly Resource[]): T {
  const lists = new Map<unknown, Resource[]>(Object.keys(names).map((name) => [name, []]));
  for (const resource of resources) lists.get(listOf(resource))?.push(resource);
  return Object.fromEntries(lists) as T;
}

export function toLists({
  resources,
  api,
  hashes,
  kubeConfigFiles,
  authorization,
  authorizationHash,
  ...more
}: Configuration): ListedConfiguration {
  const [fromFiles, stored, others]: [Resource[], Resource[], Resource[]] = [[], [], []];
  for (const each of resources) {
    if (!hasList(each)) others.push(each);
    else if (each.tier) stored.push(withoutTier(each));
    else fromFiles.push(each);
  }
  return {
    ...listsOf<Lists>(LISTS, fromFiles),
    hashes,
    kubeConfigFiles,
    ...(authorization && { authorization }),
    ...(authorizationHash && { authorizationHash }),
    ...(api?.state === 'unloaded' && { api }),
    ...(api?.state === 'loaded' && {
      api: { state: 'loaded', ...listsOf<PolicyLists>(POLICY_LISTS, stored), parameters: api.parameters },
    }),
    ...(others.length > 0 && { resources: others }),
    ...more,
  };
}

export function fromLists({ api, resources = [], ...rest }: ListedConfiguration): Configuration {
  const settings = Object.entries(rest).filter(([name]) => !Object.hasOwn(LISTS, name));
  const listed = Object.keys(LISTS).flatMap((name): Resource[] => rest[name as keyof Lists] ?? []);
  const stored =
    api?.state === 'loaded'
      ? Object.keys(POLICY_LISTS).flatMap((name): Resource[] => api[name as keyof PolicyLists])
      : [];
  return {
    resources: [
      ...listed,
      ...resources,
      ...stored.map((each): Resource => extended(each, { tier: 'api' as const })),
    ].sort(compareResources),
    ...(Object.fromEntries(settings) as Omit<Configuration, 'resources'>),
    ...(api && { api: api.state === 'loaded' ? { state: 'loaded', parameters: api.parameters } : api }),
  };
}
