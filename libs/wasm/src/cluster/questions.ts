// Kubewarden's `kubernetes` host calls, and the cluster data of its Rego modes.
import { getOwn, isJsonObject, parseJson, setOwn, stringifyJson, type Json, type JsonObject } from '@usher/json';
import type { KubeObject } from '@usher/api';
import { LRUCache } from 'lru-cache';
import { MAX_HOST_REPLY_BYTES } from '../limits.ts';
import type { ClusterQuestion } from '../protocol.ts';
import type { ClusterReader, Kind, ServedKind } from './reader.ts';

/** `granted` is the asking policy's contextAwareResources. Gives JSON text. */
export type AnswerQuestion = (question: ClusterQuestion, granted: readonly Kind[]) => Promise<string>;

type Read = () => Promise<unknown>;

/** The time that Kubewarden's SDKs promise. */
const CACHE_MS = 5000;

export function clusterAnswers(cluster: ClusterReader | undefined): AnswerQuestion {
  const cache = new LRUCache<string, string, Read>({
    max: 1000,
    ttl: CACHE_MS,
    maxSize: MAX_HOST_REPLY_BYTES * 2,
    sizeCalculation: (json, key) => json.length + key.length,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: read }) => stringifyJson(await read()),
  });
  const cached = (key: string, read: Read): Promise<string> => cache.forceFetch(key, { context: read });

  const connected = (): ClusterReader => {
    if (cluster) return cluster;
    throw new Error('Usher has no cluster to read: give it --kubeconfig, --in-cluster or --cluster-objects');
  };

  return async (question, granted) => {
    if (question.type === 'inventory') {
      return cached(stringifyJson([question.mode, granted]), () => inventory(connected(), question.mode, granted));
    }
    const { operation, payload } = question;
    const parameters = parseJson(payload);
    if (!isJsonObject(parameters)) throw new Error('the payload must be an object');
    // Policies share the cache, so the grant is checked before it.
    const kind = operation === 'can_i' ? undefined : grantedKind(parameters, granted);
    const read: Read = () =>
      kind ? readObjects(connected(), operation, kind, parameters) : canI(connected(), parameters);
    return parameters['disable_cache'] === true ? stringifyJson(await read()) : cached(`${operation} ${payload}`, read);
  };
}

function optionalText(parameters: JsonObject, key: string): string | undefined {
  const value = getOwn(parameters, key) ?? undefined;
  if (value !== undefined && typeof value !== 'string') throw new Error(`${key} must be a string`);
  return value || undefined;
}

function requiredText(parameters: JsonObject, key: string): string {
  const value = optionalText(parameters, key);
  if (value === undefined) throw new Error(`${key} is missing`);
  return value;
}

function grantedKind(parameters: JsonObject, granted: readonly Kind[]): Kind {
  const [apiVersion, kind] = [requiredText(parameters, 'api_version'), requiredText(parameters, 'kind')];
  const found = granted.find((each) => each.apiVersion === apiVersion && each.kind === kind);
  if (!found) throw new Error(`${apiVersion}/${kind} is not in the policy's contextAwareResources`);
  return found;
}

async function served(cluster: ClusterReader, kind: Kind): Promise<ServedKind> {
  const found = await cluster.kind(kind);
  if (!found) throw new Error(`Cannot find resource ${kind.apiVersion}/${kind.kind}`);
  return found;
}

async function readObjects(
  cluster: ClusterReader,
  operation: string,
  kind: Kind,
  parameters: JsonObject,
): Promise<unknown> {
  const { namespaced, get, list } = await served(cluster, kind);
  const type = `${kind.apiVersion}/${kind.kind}`;
  if (operation === 'get_resource') {
    const name = requiredText(parameters, 'name');
    const namespace = namespaced ? requiredText(parameters, 'namespace') : undefined;
    const object = await get(name, namespace);
    if (object) return object;
    // The error is all that tells a policy of an absent object, so it has Kubewarden's exact words.
    const where = namespace ? `Some("${namespace}")` : 'None';
    throw new Error(`Cannot find ${type} named '${name}' inside of namespace '${where}'`);
  }
  const inNamespace = operation === 'list_resources_by_namespace';
  if (inNamespace && !namespaced) throw new Error(`${type} is cluster-scoped, so no namespace holds it`);
  const items = await list({
    namespace: inNamespace ? requiredText(parameters, 'namespace') : undefined,
    labelSelector: optionalText(parameters, 'label_selector'),
    fieldSelector: optionalText(parameters, 'field_selector'),
  });
  return { apiVersion: kind.apiVersion, kind: `${kind.kind}List`, metadata: {}, items };
}

/** The server validates the attributes. */
function canI(cluster: ClusterReader, { subject_access_review: review }: JsonObject): Promise<Json> {
  if (!isJsonObject(review) || !isJsonObject(review['resource_attributes'])) {
    throw new Error('subject_access_review.resource_attributes is missing');
  }
  const groups = Array.isArray(review['groups']) ? review['groups'].map(String) : undefined;
  return cluster.authorize({
    user: optionalText(review, 'user'),
    groups,
    resourceAttributes: review['resource_attributes'],
  });
}

/** `data.inventory` as Gatekeeper lays it out, or `data.kubernetes` as kube-mgmt does. */
async function inventory(cluster: ClusterReader, mode: 'opa' | 'gatekeeper', kinds: readonly Kind[]): Promise<Json> {
  const root: JsonObject = mode === 'opa' ? {} : { cluster: {}, namespace: {} };
  for (const { apiVersion, kind } of kinds) {
    const { plural, namespaced, list } = await served(cluster, { apiVersion, kind });
    for (const object of await list({})) {
      const namespace = namespaced ? [object.metadata.namespace ?? 'default'] : [];
      const scope = namespaced ? 'namespace' : 'cluster';
      place(root, mode === 'opa' ? [plural, ...namespace] : [scope, ...namespace, apiVersion, kind], object);
    }
  }
  return root;
}

function place(root: JsonObject, path: string[], object: KubeObject): void {
  let parent = root;
  for (const key of path) {
    if (!Object.hasOwn(parent, key)) setOwn(parent, key, {});
    parent = parent[key] as JsonObject;
  }
  setOwn(parent, object.metadata.name, object);
}
