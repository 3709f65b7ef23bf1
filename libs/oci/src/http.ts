import { messageOf, readUpTo } from '@usher/basics';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionError } from './errors.ts';

export const MIB = 1024 * 1024;

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The waits between attempts, where the server names none. */
const BACKOFF_MS = [100, 400, 1600];
const TRANSIENT = new Set([408, 429, 500, 502, 503, 504]);

/** One limit for all the requests of a job. */
export interface Deadline {
  signal: AbortSignal;
  /** On the clock of `performance.now`. */
  at: number;
}

export const deadlineIn = (ms: number): Deadline => ({ signal: AbortSignal.timeout(ms), at: performance.now() + ms });

export interface Outgoing {
  deadline: Deadline;
  method?: 'GET' | 'HEAD' | 'POST';
  headers?: Record<string, string>;
  body?: URLSearchParams;
  /** Throws if a redirect may not be followed. */
  checkRedirect?(url: URL): void;
}

/** Follows redirects, but never from HTTPS to HTTP, never with credentials to another origin, and never for a POST. */
export async function request(first: URL, outgoing: Outgoing): Promise<Response> {
  const { authorization: _withheld, ...others } = outgoing.headers ?? {};
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await sendPatiently(
      url,
      url.origin === first.origin ? outgoing : { ...outgoing, headers: others },
    );
    const location = response.headers.get('location');
    if (!REDIRECTS.has(response.status) || !location || outgoing.body) return response;
    await discard(response);
    const next = URL.canParse(location, url.href) ? new URL(location, url) : undefined;
    if (!next || next.username || next.password || (next.protocol !== 'https:' && next.protocol !== first.protocol)) {
      throw new Error(`${first.host} redirects to a URL that is not HTTPS`);
    }
    outgoing.checkRedirect?.(next);
    url = next;
  }
  throw new Error(`${first.host} redirects more than ${MAX_REDIRECTS} times`);
}

/** Tries again while the server is busy or hangs up, unless the wait would pass the deadline. */
async function sendPatiently(url: URL, outgoing: Outgoing): Promise<Response> {
  const hasTimeFor = (ms: number): boolean => performance.now() + ms < outgoing.deadline.at;
  for (const backoff of BACKOFF_MS) {
    const response = await send(url, outgoing).catch((error: unknown) => {
      if (!isHangUp(error) || !hasTimeFor(backoff)) throw error;
    });
    const wait = Math.max(backoff, response ? retryAfterMs(response) : 0);
    if (response && (!TRANSIENT.has(response.status) || !hasTimeFor(wait))) return response;
    if (response) await discard(response);
    await sleep(wait);
  }
  return send(url, outgoing);
}

const isHangUp = (error: unknown): boolean =>
  error instanceof ConnectionError && /ECONNRESET|other side closed/.test(error.message);

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterMs({ headers }: Response): number {
  const value = headers.get('retry-after') ?? '';
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

async function send(url: URL, { deadline, method, headers, body }: Outgoing): Promise<Response> {
  try {
    return await fetch(url, { method, headers, body, signal: deadline.signal, redirect: 'manual' });
  } catch (error) {
    throw connectionError(url.host, error);
  }
}

export function connectionError(host: string, error: unknown): Error {
  if ((error as Error).name === 'TimeoutError') return new Error(`${host} did not answer in time`);
  const cause = (error as { cause?: Error & { code?: string } }).cause;
  const reason = cause?.message.trim() || cause?.code || messageOf(error);
  return new ConnectionError(`cannot reach ${host}: ${reason}`, { cause: error });
}

export async function discard(response: Response): Promise<void> {
  await response.body?.cancel().catch(() => undefined);
}

export function unexpected({ url, status }: Response, what: string): string {
  return `${new URL(url).host} answered ${status} when asked for ${what}`;
}

/** The body of a 200 answer. `what` names it in errors. */
export async function readBody(response: Response, limit: number, what: string): Promise<Buffer> {
  if (response.status !== 200 || Number(response.headers.get('content-length')) > limit) {
    await discard(response);
    throw response.status === 200 ? tooLarge(what, limit) : new Error(unexpected(response, what));
  }
  const bytes = await readUpTo((response.body ?? []) as AsyncIterable<Uint8Array>, limit).catch((error: unknown) => {
    throw connectionError(new URL(response.url).host, error);
  });
  if (!bytes) throw tooLarge(what, limit);
  return bytes;
}

export const tooLarge = (what: string, limit: number): Error =>
  new Error(`${what} is over the limit of ${limit / MIB} MiB`);
