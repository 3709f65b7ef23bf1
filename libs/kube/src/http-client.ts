import { checkServerIdentity, createSecureContext, type PeerCertificate } from 'node:tls';
import { jsonEqual } from '@usher/json';
import type { Dispatcher } from 'undici';
import type { Connection, Trust } from './connection.ts';
import { resolveIdentity, type Identity } from './identity.ts';
import { proxyFromEnvironment } from './proxy.ts';
import { abortable, readUpTo } from '@usher/basics';

/** After a failed refresh, the last good identity is used for this long before the next try. */
const RETRY_REFRESH_MS = 1000;

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Path and query, from the server's root. */
  path: string;
  /** Names in lower case. */
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** The only time limit: it covers credentials, connecting and the whole body. */
  signal: AbortSignal;
}

/** The body must be read or dumped, or its connection stays busy. Redirects are not followed. */
export type HttpResponse = Pick<Dispatcher.ResponseData, 'statusCode' | 'headers' | 'body'>;

/** Pooled connections to one server. Nothing is loaded, read or dialled before the first use. */
export interface HttpClient {
  request(request: HttpRequest): Promise<HttpResponse>;
  /** Reads the credentials now, so that a fault in them shows early. Contacts no server. */
  prepare(): Promise<void>;
  /** Ends the connections, and any request still on them. */
  close(): Promise<void>;
}

export interface HttpClientOptions {
  /** Milliseconds since the epoch, for the expiry of credentials. */
  now?: () => number;
}

interface Session extends Identity {
  pool: Dispatcher;
}

export function createHttpClient(connection: Connection, { now = Date.now }: HttpClientOptions = {}): HttpClient {
  const { origin } = new URL(connection.server);
  const pools = new Set<Dispatcher>();
  let session: Session | undefined;
  let refreshing: Promise<Session> | undefined;
  let closed = false;

  async function renew(previous: Session | undefined): Promise<Session> {
    const identity = await resolveIdentity(connection, now);
    if (previous && jsonEqual(previous.tls, identity.tls)) return { ...identity, pool: previous.pool };
    const proxyUrl = connection.trust.proxyUrl ?? proxyFromEnvironment(new URL(origin));
    const pool = await createPool({ ...connection.trust, proxyUrl }, identity.tls);
    pools.add(pool);
    // A certificate is presented once per connection, so a new one needs new connections.
    previous?.pool.close(() => pools.delete(previous.pool));
    return { ...identity, pool };
  }

  function refresh(): Promise<Session> {
    refreshing ??= renew(session)
      .catch((error: unknown) => {
        // Files are briefly missing or mismatched while they rotate. A plugin's credential has really expired.
        if (!session || connection.credentials.exec) throw error;
        return { ...session, expiresAt: now() + RETRY_REFRESH_MS };
      })
      .then((renewed) => (session = renewed))
      .finally(() => (refreshing = undefined));
    return refreshing;
  }

  return {
    async request({ method, path, headers, body, signal }) {
      const used = session && now() < session.expiresAt ? session : await abortable(refresh(), signal);
      if (closed) throw new Error('the client is closed');
      const sent = used.pool.request({ origin, method, path, body, signal, headers: { ...headers, ...used.headers } });
      // undici does not act on a signal until the connection is made.
      const response = await abortable(sent, signal);
      if (response.statusCode === 401) used.expiresAt = 0;
      return response;
    },
    async prepare() {
      if (!session) await refresh();
    },
    async close() {
      closed = true;
      await Promise.allSettled([...pools].map((pool) => pool.destroy()));
    },
  };
}

/** Reads a whole body as UTF-8, and refuses one of more than `limit` bytes. */
export async function readText(response: HttpResponse, limit: number): Promise<string> {
  const bytes = await readUpTo(response.body, limit);
  if (!bytes) throw new Error(`the response is larger than ${limit} bytes`);
  return bytes.toString();
}

async function createPool({ serverName, insecure, proxyUrl }: Trust, pem: Identity['tls']): Promise<Dispatcher> {
  const { Agent, ProxyAgent } = await import('undici');
  const tls = {
    // As in Go: any certificate of the bundle is an anchor, and a common name never stands in for a missing SAN.
    secureContext: createSecureContext({ ...pem, allowPartialTrustChain: true }),
    checkServerIdentity: (host: string, certificate: PeerCertificate) =>
      checkServerIdentity(host, { ...certificate, subject: { ...certificate.subject, CN: '' } }),
    servername: serverName,
    rejectUnauthorized: !insecure,
  };
  const limits = { headersTimeout: 0, bodyTimeout: 0 };
  return proxyUrl
    ? new ProxyAgent({ ...limits, uri: proxyUrl.replace(/^socks5h:/i, 'socks5:'), requestTls: tls })
    : new Agent({ ...limits, connect: tls });
}
