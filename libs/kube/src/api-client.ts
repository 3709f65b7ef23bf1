import { parseJson, stringifyJson, type JsonObject } from '@usher/json';
import { ApiError, hasStatus, isNotFound, parseStatus } from './api-error.ts';
import type { Connection } from './connection.ts';
import { createHttpClient, readText, type HttpRequest, type HttpResponse } from './http-client.ts';
import { inClusterConnection, readKubeconfig } from './kubeconfig.ts';
import { retrying } from './retry.ts';
import type { GroupVersionResource, KubeObject, ObjectMeta, Status } from '@usher/api';
import { withTimeout } from '@usher/basics';

const REQUEST_TIMEOUT_MS = 30_000;
/** A page of 100 objects at etcd's limit of 1.5 MiB each fits. */
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const PAGE_SIZE = 100;
/** The server ends a watch after this long. Its bookmarks are a minute apart, and optional, so they prove less. */
const WATCH_SECONDS = 30;
/** A watch that is still open after this many times its length is a dead connection. */
const WATCH_OVERRUN = 1.5;

type Method = HttpRequest['method'];

export interface CallOptions {
  /** Absent or empty for a cluster-scoped resource, or for every namespace. */
  namespace?: string;
  signal?: AbortSignal;
}

export interface ListOptions extends CallOptions {
  labelSelector?: string;
  fieldSelector?: string;
  pageSize?: number;
  /** When a list has outlasted the server's history, goes on with newer pages instead of failing with 410. */
  outliveHistory?: boolean;
  /** How long each watch lasts. */
  watchSeconds?: number;
}

export interface ObjectList {
  /** Each has its apiVersion and kind. */
  items: KubeObject[];
  resourceVersion: string;
}

export interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: KubeObject;
}

export interface ApiResource {
  /** The plural, followed by `/` and the subresource if it is one. */
  name: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
}

/** Reads are consistent: they see every write that has finished. Each try of a call or page has 30 s. */
export interface ApiClient {
  /** Undefined when there is no such object or resource. */
  get(resource: GroupVersionResource, name: string, options?: CallOptions): Promise<KubeObject | undefined>;
  pages(resource: GroupVersionResource, options?: ListOptions): AsyncIterable<ObjectList>;
  list(resource: GroupVersionResource, options?: ListOptions): Promise<ObjectList>;
  /** Resolves when the server ends the watch. An expired one rejects with an `ApiError` of code 410. */
  watch(
    resource: GroupVersionResource,
    options: ListOptions & { resourceVersion: string },
    onEvent: (event: WatchEvent) => void,
  ): Promise<void>;
  create(resource: GroupVersionResource, object: object, options?: CallOptions): Promise<JsonObject>;
  /** Rejects with 409 unless the stored object has the `resourceVersion` of `object`. */
  replace(resource: GroupVersionResource, object: { metadata: ObjectMeta }, options?: CallOptions): Promise<JsonObject>;
  /** A server-side apply. Unlike `create`, RBAC can grant it for one name. */
  apply(resource: GroupVersionResource, object: { metadata: ObjectMeta }, options?: CallOptions): Promise<JsonObject>;
  /** Rejects with 409 when a `resourceVersion` is given and the stored object has another. */
  remove(resource: GroupVersionResource, object: ObjectMeta, options?: CallOptions): Promise<void>;
  /** Every API group, the core group `''` first. */
  groups(options?: CallOptions): Promise<string[]>;
  /** The versions that a group is served in, the preferred first. Empty for an unknown group. */
  versions(group: string, options?: CallOptions): Promise<string[]>;
  /** What one version of a group serves. Empty when it is not served. */
  resources(group: string, version: string, options?: CallOptions): Promise<ApiResource[]>;
  /** The `components.schemas` of its OpenAPI v3. Undefined when that is not served, or not to this client. */
  openApi(group: string, version: string, options?: CallOptions): Promise<JsonObject | undefined>;
  close(): Promise<void>;
}

/** The cluster that `--kubeconfig` or `--in-cluster` names, if any. Reads its credentials, and contacts nothing. */
export async function openCluster(flags: { kubeconfig?: string; inCluster?: boolean }): Promise<ApiClient | undefined> {
  if (flags.kubeconfig && flags.inCluster) throw new Error('give --kubeconfig or --in-cluster, not both');
  if (!flags.kubeconfig && !flags.inCluster) return undefined;
  const connection = flags.kubeconfig ? (await readKubeconfig(flags.kubeconfig)).connection() : inClusterConnection();
  const http = createHttpClient(connection);
  await http.prepare();
  return createApiClient(connection, http);
}

export function createApiClient(connection: Connection, http = createHttpClient(connection)): ApiClient {
  const prefix = new URL(connection.server).pathname.replace(/\/$/, '');
  const headers = { accept: 'application/json', 'content-type': 'application/json', 'user-agent': 'usher' };

  async function send(method: Method, path: string, signal: AbortSignal, body?: string): Promise<HttpResponse> {
    const sent = method === 'PATCH' ? { ...headers, 'content-type': 'application/apply-patch+yaml' } : headers;
    const response = await http.request({ method, path: prefix + path, headers: sent, body, signal });
    if (response.statusCode < 300) return response;
    const retryAfter = String(response.headers['retry-after']);
    const status = parseStatus(await readText(response, MAX_RESPONSE_BYTES)) ?? {};
    throw new ApiError(response.statusCode, status, /^\d+$/.test(retryAfter) ? Number(retryAfter) : undefined);
  }

  function call<T>(path: string, options: CallOptions, method: Method = 'GET', object?: object): Promise<T> {
    const body = object && stringifyJson(object);
    const attempt = async (signal: AbortSignal): Promise<T> =>
      parseJson(await readText(await send(method, path, signal, body), MAX_RESPONSE_BYTES)) as T;
    return retrying(() => withTimeout(REQUEST_TIMEOUT_MS, options.signal, attempt), {
      signal: options.signal,
      repeatable: method === 'GET',
    });
  }

  function find<T>(path: string, options: CallOptions): Promise<T | undefined> {
    return call<T>(path, options).catch((error: unknown) => (isNotFound(error) ? undefined : Promise.reject(error)));
  }

  async function* pages(resource: GroupVersionResource, options: ListOptions = {}): AsyncIterable<ObjectList> {
    const limit = options.pageSize ?? PAGE_SIZE;
    const read = (from?: string): Promise<RawList> =>
      call(collectionPath(resource, options) + query(options, { limit, continue: from }), options);
    const readNewer = (error: unknown): Promise<RawList> => {
      const from =
        options.outliveHistory && hasStatus(error, 410) && (error.status as Partial<RawList>).metadata?.continue;
      return from ? read(from) : Promise.reject(error);
    };
    let next: string | undefined;
    do {
      const { apiVersion, kind, metadata, items } = await read(next).catch(readNewer);
      // Items of built-in kinds come without their type.
      const type = { apiVersion, kind: kind.replace(/List$/, '') };
      yield {
        items: (items ?? []).map((item) => ({ ...type, ...item }) as KubeObject),
        resourceVersion: metadata.resourceVersion,
      };
      next = metadata.continue;
    } while (next);
  }

  return {
    pages,
    async get(resource, name, options = {}) {
      return find(`${collectionPath(resource, options)}/${segment(name)}`, options);
    },
    async list(resource, options) {
      const list: ObjectList = { items: [], resourceVersion: '' };
      for await (const { items, resourceVersion } of pages(resource, options)) {
        for (const item of items) list.items.push(item);
        list.resourceVersion = resourceVersion;
      }
      return list;
    },
    async watch(resource, { resourceVersion, watchSeconds = WATCH_SECONDS, ...options }, onEvent) {
      const parameters = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds: watchSeconds };
      const path = collectionPath(resource, options) + query(options, parameters);
      const read = async (signal: AbortSignal): Promise<void> => readEvents(await send('GET', path, signal), onEvent);
      const attempt = (): Promise<void> => withTimeout(watchSeconds * 1000 * WATCH_OVERRUN, options.signal, read);
      await retrying(attempt, { signal: options.signal, repeatable: false }).catch((error: Error) => {
        throw error.name === 'TimeoutError' ? new Error(`the watch of ${resource.resource} has gone silent`) : error;
      });
    },
    async create(resource, object, options = {}) {
      return call(collectionPath(resource, options), options, 'POST', object);
    },
    async replace(resource, object, options = {}) {
      return call(`${collectionPath(resource, options)}/${segment(object.metadata.name)}`, options, 'PUT', object);
    },
    async apply(resource, object, options = {}) {
      const path = `${collectionPath(resource, options)}/${segment(object.metadata.name)}?fieldManager=usher`;
      return call(path, options, 'PATCH', object);
    },
    async remove(resource, { name, resourceVersion }, options = {}) {
      const path = `${collectionPath(resource, options)}/${segment(name)}`;
      await call(path, options, 'DELETE', { preconditions: { resourceVersion } });
    },
    async groups(options = {}) {
      const { groups } = await call<{ groups: { name: string }[] }>('/apis', options);
      return ['', ...groups.map(({ name }) => name)];
    },
    async versions(group, options = {}) {
      if (!group) return ['v1'];
      const found = await find<{ versions: { version: string }[] }>(`/apis/${segment(group)}`, options);
      return found?.versions.map(({ version }) => version) ?? [];
    },
    async resources(group, version, options = {}) {
      return (await find<{ resources?: ApiResource[] }>(versionPath(group, version), options))?.resources ?? [];
    },
    async openApi(group, version, options = {}) {
      const path = `/openapi/v3${versionPath(group, version)}`;
      const document = await find<{ components?: { schemas?: JsonObject } }>(path, options).catch((error: unknown) =>
        hasStatus(error, 403) ? undefined : Promise.reject(error),
      );
      return document?.components?.schemas;
    },
    close: () => http.close(),
  };
}

interface RawList {
  apiVersion: string;
  kind: string;
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[] | null;
}

/** One event a line. Text after the last line break is half of an event, which the next watch repeats. */
async function readEvents({ body }: HttpResponse, onEvent: (event: WatchEvent) => void): Promise<void> {
  const decoder = new TextDecoder();
  let unfinished = '';
  for await (const chunk of body as AsyncIterable<Buffer>) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      const event = parseJson(line) as unknown as WatchEvent | { type: 'ERROR'; object: Status };
      if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object);
      onEvent(event);
    }
  }
}

export function canBeName(name: string): boolean {
  return !/^\.{0,2}$|[/%]/.test(name);
}

/** Names come from requests, and must not be able to address anything else. */
function segment(name: string): string {
  if (!canBeName(name)) throw new Error(`${JSON.stringify(name)} cannot be a name in the API`);
  return encodeURIComponent(name);
}

function versionPath(group: string, version: string): string {
  return `${group ? `/apis/${segment(group)}` : '/api'}/${segment(version)}`;
}

function collectionPath({ group, version, resource }: GroupVersionResource, { namespace }: CallOptions): string {
  return `${versionPath(group, version)}${namespace ? `/namespaces/${segment(namespace)}` : ''}/${segment(resource)}`;
}

function query(
  { labelSelector, fieldSelector }: ListOptions,
  more: Record<string, string | number | undefined>,
): string {
  const given = Object.entries({ labelSelector, fieldSelector, ...more }).filter(([, value]) => value);
  return `?${new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]))}`;
}
