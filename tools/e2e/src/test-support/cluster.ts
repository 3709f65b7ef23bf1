import { runUsher, until, type ApiServer, type Usher } from '@usher/testing';
import { loadAll } from 'js-yaml';

export const ADMISSION_API = '/apis/admissionregistration.k8s.io';
export const WITHOUT_BUILT_IN_POLICIES =
  '--disable-admission-plugins=ValidatingAdmissionPolicy,MutatingAdmissionPolicy';

/** What `usher registration` prints. */
export async function registration(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runUsher(['registration', ...args]);
  if (code !== 0) throw new Error(`usher registration failed: ${stderr}`);
  return stdout;
}

export const rule = (group: string, resources: string[], fields: object = {}) => ({
  apiGroups: [group],
  apiVersions: ['v1'],
  operations: ['CREATE'],
  resources,
  ...fields,
});

/** A validating policy and its Deny binding, both with this name. */
export function boundPolicy(name: string, resourceRule: object, spec: object, binding: object = {}) {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  return [
    {
      ...head,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [resourceRule] }, ...spec },
    },
    {
      ...head,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: name, validationActions: ['Deny'], ...binding },
    },
  ] as const;
}

export const namespace = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

/** Stores a policy or a binding, faster than kubectl would. */
export async function store(api: ApiServer, object: { kind: string }, body: unknown = object): Promise<void> {
  const resource = `${object.kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const { status, text } = await api.call(`${ADMISSION_API}/v1/${resource}`, { body });
  if (status !== 201) throw new Error(`could not store the ${object.kind}: ${text}`);
}

let markers = 0;

/** Resolves once Usher runs every validating policy and binding stored so far, since a watch keeps their order. */
export async function untilUsherFollows(api: ApiServer, usher: Usher): Promise<void> {
  const name = `marker-${++markers}`;
  const resource = { group: 'markers.example.com', version: 'v1', resource: name };
  for (const object of boundPolicy(name, rule(resource.group, [name]), { validations: [{ expression: 'false' }] })) {
    await store(api, object);
  }
  const kind = { group: resource.group, version: 'v1', kind: 'Marker' };
  const request = { uid: name, kind, resource, operation: 'CREATE', userInfo: {}, object: {} };
  await until(async () => {
    const { status } = (await usher.review('/validate', request)).body.response;
    return JSON.stringify(status ?? '').includes(`'${name}'`);
  });
}

/** Applies Usher's own registration under the namespace's name, confined to that namespace. */
export async function registerIn(api: ApiServer, name: string, policies: string, { url }: Usher, caFile: string) {
  const text = await registration('--policies', policies, '--url', url, '--ca-file', caFile);
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
  await api.apply(
    ...(loadAll(text) as { apiVersion: string; kind: string; webhooks: object[] }[])
      .filter((object) => object?.webhooks)
      .map(({ apiVersion, kind, webhooks }) => ({
        ...{ apiVersion, kind, metadata: { name } },
        webhooks: webhooks.map((webhook) => ({ ...webhook, namespaceSelector })),
      })),
  );
}
