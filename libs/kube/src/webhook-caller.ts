import { setTimeout as sleep } from 'node:timers/promises';
import type { WebhookCall, WebhookName, WebhookReply, WebhookTarget } from '@usher/api';
import { withTimeout } from '@usher/basics';
import { createHttpClient, readText, type HttpClient, type HttpResponse } from './http-client.ts';
import { readKubeconfig, type Kubeconfig } from './kubeconfig.ts';
import { webhookCredentials } from './webhook-credentials.ts';
import { describeStatus } from './webhook-status.ts';

/** As much as a review may hold, which leaves room for a base64 patch that replaces the largest object. */
const MAX_WEBHOOK_ANSWER_BYTES = 7 * 1024 * 1024;

/** client-go's limit on retries that a server asks for. */
const MAX_RETRIES = 10;

const HEADERS = {
  accept: 'application/json, */*',
  'content-type': 'application/json',
  'user-agent': 'kube-apiserver-admission',
};

export interface WebhookCallOptions {
  readonly signal?: AbortSignal | undefined;
  /** Sent along, such as W3C trace context. */
  readonly headers?: Readonly<Record<string, string>>;
}

export interface WebhookCaller {
  /** Never rejects: a failure is a reply. */
  call(call: WebhookCall, options?: WebhookCallOptions): Promise<WebhookReply>;
  close(): Promise<void>;
}

interface Endpoint {
  readonly url: URL;
  /** Throws if the kubeconfig's user for this webhook is faulty. */
  client(): HttpClient;
}

/** Calls the admission webhooks of one configuration. Rejects if a `kubeConfigFile` that they need cannot be read. */
export async function createWebhookCaller(targets: readonly WebhookTarget[]): Promise<WebhookCaller> {
  const endpoints = new Map<string, Endpoint>();
  const clients = new Map<string, HttpClient>();
  const kubeconfigs = new Map<string | undefined, Kubeconfig>();

  for (const target of targets) {
    const { type, caBundle, kubeConfigFile: file } = target;
    if (file && !kubeconfigs.has(file)) kubeconfigs.set(file, await readKubeconfig(file));
    const url = new URL(target.url);
    // Webhooks with the same server, trust and credentials share connections.
    const key = `${type} ${url.origin} ${caBundle}`;
    const client = (): HttpClient =>
      clients.get(key) ?? clients.set(key, connect(url, caBundle, kubeconfigs.get(file))).get(key)!;
    endpoints.set(keyOf(target), { url, client });
  }

  return {
    async call(call, options = {}) {
      const endpoint = endpoints.get(keyOf(call));
      try {
        if (!endpoint) throw new Error('the configuration has no such webhook');
        return await post(endpoint.client(), endpoint.url, call, options);
      } catch (error) {
        return { error: `could not get REST client: ${(error as Error).message}`, code: 500 };
      }
    },
    async close() {
      endpoints.clear();
      await Promise.all([...clients.values()].map((client) => client.close()));
    },
  };
}

function keyOf({ type, configuration, name }: WebhookName): string {
  return `${type}/${configuration}/${name}`;
}

function connect(url: URL, caBundle: string | undefined, kubeconfig: Kubeconfig | undefined): HttpClient {
  const trust = caBundle ? { ca: { data: Buffer.from(caBundle, 'base64').toString() } } : {};
  return createHttpClient({ server: url.origin, trust, credentials: webhookCredentials(kubeconfig, url) });
}

async function post(
  client: HttpClient,
  url: URL,
  call: WebhookCall,
  options: WebhookCallOptions,
): Promise<WebhookReply> {
  const path = `${url.pathname}?timeout=${Math.ceil(call.timeoutMs / 1000)}s`;
  const headers = { ...options.headers, ...HEADERS };

  const exchange = async (signal: AbortSignal): Promise<WebhookReply> => {
    for (let retries = 0; ; retries++) {
      const response = await client.request({ method: 'POST', path, headers, body: call.body, signal });
      const body = await readText(response, MAX_WEBHOOK_ANSWER_BYTES);
      const { statusCode: code } = response;
      if (code >= 200 && code <= 206) return { body };
      const seconds = retries < MAX_RETRIES ? retryAfter(response) : undefined;
      if (seconds === undefined) return { error: `failed to call webhook: ${describeStatus(response, body)}`, code };
      await sleep(Math.min(seconds * 1000, 2 * call.timeoutMs), undefined, { signal });
    }
  };
  try {
    return await withTimeout(call.timeoutMs, options.signal, exchange);
  } catch (error) {
    return {
      error: `failed to call webhook: Post "${url.origin}${path}": ${describeError(error as Error)}`,
      code: 503,
    };
  }
}

function retryAfter({ statusCode, headers }: HttpResponse): number | undefined {
  const value = String(headers['retry-after']);
  return (statusCode === 429 || statusCode >= 500) && /^\d+$/.test(value) ? Number(value) : undefined;
}

function describeError(error: Error): string {
  if (error.name === 'TimeoutError') return 'context deadline exceeded';
  if (error.name === 'AbortError' && error.cause instanceof Error) return describeError(error.cause);
  // A name with several addresses fails with one error for each, and no message of its own.
  return error instanceof AggregateError ? error.errors.map(describeError).join('; ') : error.message;
}
