import { readFileSync } from 'node:fs';
import { credsAuthenticator, type NodeConnectionOptions } from '@nats-io/transport-node';
import type { BusLog } from '../bus.ts';

export interface NatsOptions {
  /** One or more URLs, with commas between. Each may carry `user:password@`; `tls://` insists on TLS. */
  readonly url: string;
  /** Replies come to `usher.inbox.ROLE.…`, so that NATS permissions can keep them from other roles. */
  readonly role: 'watcher' | 'evaluator' | 'dispatcher' | 'sandbox' | 'aggregator' | 'auditor' | 'operator';
  /** The connection's name in the server's monitoring. */
  readonly name?: string | undefined;
  readonly user?: string | undefined;
  /** Files are read again at each reconnection, so rotated credentials need no restart. */
  readonly passwordFile?: string | undefined;
  readonly tokenFile?: string | undefined;
  /** A `.creds` file, with a user JWT and its seed. */
  readonly credentialsFile?: string | undefined;
  readonly caFile?: string | undefined;
  readonly certFile?: string | undefined;
  readonly keyFile?: string | undefined;
  /** Copies of the stores in a NATS cluster. The default is 1. */
  readonly replicas?: number | undefined;
  /** Whether this client looks after the stores, and adds the copies that are missing. */
  readonly keepsStores?: boolean | undefined;
  readonly log?: BusLog | undefined;
  /** For commands: connect now or reject with the cause. Services leave it out, and try for ever. */
  readonly failFast?: boolean | undefined;
}

export const INBOX_ROOT = 'usher.inbox';

/** A dead connection is noticed after about three of these. */
const PING_INTERVAL_MS = 4000;
const CONNECT_TIMEOUT_MS = 5000;

/** An error never repeats the URL, which may hold a password. */
function parseUrls(text: string): URL[] {
  return text.split(',').map((each) => {
    const spelled = each.includes('://') ? each.trim() : `nats://${each.trim()}`;
    const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
    if (url?.hostname && ['nats:', 'tls:'].includes(url.protocol)) return url;
    throw new Error('a NATS URL must look like nats://HOST:PORT or tls://HOST:PORT');
  });
}

/** The servers, as they may be logged. */
export function serverNames({ url }: NatsOptions): string {
  return parseUrls(url)
    .map(({ host }) => host)
    .join(',');
}

const read = (file: string | undefined): string | undefined => file && readFileSync(file, 'utf8').trim();

function credentials(options: NatsOptions, urls: readonly URL[]): NodeConnectionOptions {
  if (options.credentialsFile) {
    // The client's parser needs every line, the last too, to end in a bare line feed.
    const text = `${readFileSync(options.credentialsFile, 'utf8')}\n`.replaceAll('\r\n', '\n');
    return { authenticator: credsAuthenticator(Buffer.from(text)) };
  }
  if (options.tokenFile) return { token: read(options.tokenFile) };
  const { username = '', password = '' } = urls.find((url) => url.username) ?? {};
  const user = options.user ?? decodeURIComponent(username);
  const pass = read(options.passwordFile) ?? decodeURIComponent(password);
  if (pass && !user) throw new Error('a NATS password needs a user');
  // As for NATS's own clients, a URL with only a user name carries a token.
  if (user && !pass && !options.user) return { token: user };
  return user ? { user, pass } : {};
}

/** Reads the files, so each attempt to connect sees them as they are then. */
export function connectionOptions(options: NatsOptions): NodeConnectionOptions {
  const urls = parseUrls(options.url);
  const [ca, cert, key] = [options.caFile, options.certFile, options.keyFile].map(read);
  if (!cert !== !key) throw new Error('a client certificate for NATS and its key must be given together');
  const insistsOnTls = ca || cert || urls.some(({ protocol }) => protocol === 'tls:');
  return {
    servers: urls.map(({ host }) => host),
    name: options.name,
    inboxPrefix: `${INBOX_ROOT}.${options.role}`,
    ...credentials(options, urls),
    ...(insistsOnTls && { tls: { ca, cert, key } }),
    // The link makes a new connection instead, so that nothing sent before a break can arrive after it.
    reconnect: false,
    timeout: CONNECT_TIMEOUT_MS,
    pingInterval: PING_INTERVAL_MS,
    noAsyncTraces: true,
  };
}
