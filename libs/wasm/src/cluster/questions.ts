// Kubewarden's `kubernetes` host calls, and the cluster data of its Rego modes.
import { getOwn, isJsonObject, parseJson, setOwn, stringifyJson, type Json, type JsonObject } from '@usher/json';
import type { Collection, Inventory, KubeObject, ServedKind } from '@usher/api';
import { LRUCache } from 'lru-cache';
import { MAX_HOST_REPLY_BYTES, MIB } from '../limits.ts';
import { NotFound, type ClusterQuestion } from '../protocol.ts';
import type { ClusterReader, Kind } from './reader.ts';
import { labelsOf, withFields } from './selection.ts';

/** `granted` is the asking policy's contextAwareResources. Gives JSON text. */
export type AnswerQuestion = (question: ClusterQuestion, granted: readonly Kind[]) => Promise<string>;

type RegoMode = 'opa' | 'gatekeeper';

/** How long an answer of `can_i` is reused: the time that Kubewarden's SDKs promise. */
const CACHE_MS = 5000;

export function clusterAnswers(cluster: ClusterReader | undefined): AnswerQuestion {
  const permissions = new LRUCache<string, string, () => Promise<Json>>({
    max: 1000,
    ttl: CACHE_MS,
    maxSize: 4 * MIB,
    sizeCalculation: (json, key) => json.length + key.length,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: ask }) => stringifyJson(await ask()),
  });
  const documents = new LRUCache<string, { of: WeakRef<Collection>[]; json: string }>({
    maxSize: MAX_HOST_REPLY_BYTES * 2,
    sizeCalculation: ({ json }) => json.length,
  });

  /** The text is made again only after a change. */
  async function regoData(inventory: Inventory, mode: RegoMode, granted: readonly Kind[]): Promise<string> {
    const collections = await Promise.all(granted.map(async (kind) => found(kind, await inventory.collection(kind))));
    const key = stringifyJson([mode, granted]);
    const known = documents.get(key);
    if (known?.of.every((each, index) => each.deref() === collections[index])) return known.json;
    const json = reply(laidOut(mode, collections));
    documents.set(key, { of: collections.map((each) => new WeakRef(each)), json });
    return json;
  }

  return async (question, granted) => {
    if (!cluster)
      throw new Error('Usher has no cluster to read: give it --kubeconfig, --in-cluster or --cluster-objects');
    if (question.type === 'inventory') return regoData(cluster.inventory, question.mode, granted);
    const { operation, payload } = question;
    const parameters = parseJson(payload);
    if (!isJsonObject(parameters)) throw new Error('the payload must be an object');
    const forceRefresh = parameters['disable_cache'] === true;
    if (operation === 'can_i') {
      return permissions.forceFetch(payload, { context: () => canI(cluster, parameters), forceRefresh });
    }
    const inventory = (forceRefresh && cluster.uncached) || cluster.inventory;
    return reply(await readObjects(inventory, operation, grantedKind(parameters, granted), parameters));
  };
}

function reply(value: unknown): string {
  const json = stringifyJson(value);
  if (json.length <= MAX_HOST_REPLY_BYTES) return json;
  throw new Error(`the objects are over the limit of ${MAX_HOST_REPLY_BYTES / MIB} MiB`);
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

function found<T extends ServedKind>({ apiVersion, kind }: Kind, served: T | undefined): T {
  if (!served) throw new NotFound(`Cannot find resource ${apiVersion}/${kind}`);
  return served;
}

async function readObjects(
  inventory: Inventory,
  operation: string,
  kind: Kind,
  parameters: JsonObject,
): Promise<unknown> {
  const { namespaced } = found(kind, await inventory.kind(kind));
  const type = `${kind.apiVersion}/${kind.kind}`;
  if (operation === 'get_resource') {
    const name = requiredText(parameters, 'name');
    const namespace = namespaced ? requiredText(parameters, 'namespace') : undefined;
    const object = await inventory.get(kind, name, namespace);
    if (object) return object;
    // The error is all that tells a policy of an absent object, so it has Kubewarden's exact words.
    const where = namespace ? `Some("${namespace}")` : 'None';
    throw new NotFound(`Cannot find ${type} named '${name}' inside of namespace '${where}'`);
  }
  const inNamespace = operation === 'list_resources_by_namespace';
  if (inNamespace && !namespaced) throw new Error(`${type} is cluster-scoped, so no namespace holds it`);
  const listed = await inventory.list(kind, {
    namespace: inNamespace ? requiredText(parameters, 'namespace') : undefined,
    labels: labelsOf(optionalText(parameters, 'label_selector')),
  });
  const items = withFields(listed, optionalText(parameters, 'field_selector'));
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
function laidOut(mode: RegoMode, collections: readonly Collection[]): Json {
  const root: JsonObject = mode === 'opa' ? {} : { cluster: {}, namespace: {} };
  for (const { apiVersion, kind, resource, namespaced, objects } of collections) {
    for (const [name, members] of objects) {
      const namespace = namespaced ? [name] : [];
      const scope = namespaced ? 'namespace' : 'cluster';
      const path = mode === 'opa' ? [resource, ...namespace] : [scope, ...namespace, apiVersion, kind];
      for (const object of members.values()) place(root, path, object);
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
