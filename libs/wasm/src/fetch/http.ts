import { messageOf } from '@usher/basics';
import { MIB } from '../limits.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** The server could not be reached at all. */
export class ConnectionError extends Error {}

/** A GET that follows redirects, but never from HTTPS to HTTP, and never with `headers` to another origin. */
export async function get(first: URL, headers: Record<string, string>, signal: AbortSignal): Promise<Response> {
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { authorization: _withheld, ...others } = headers;
    const response = await send(url, { headers: url.origin === first.origin ? headers : others, signal });
    const location = response.headers.get('location');
    if (!REDIRECTS.has(response.status) || !location) return response;
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.protocol !== 'https:' && url.protocol !== first.protocol) {
      throw new Error(`${first.host} redirects to a URL that is not HTTPS`);
    }
  }
  throw new Error(`${first.host} redirects more than ${MAX_REDIRECTS} times`);
}

export async function send(url: URL, init: RequestInit): Promise<Response> {
  try {
    return await fetch(url, { ...init, redirect: 'manual' });
  } catch (error) {
    const cause = (error as { cause?: Error & { code?: string } }).cause;
    const reason = cause?.message.trim() || cause?.code || messageOf(error);
    throw new ConnectionError(`cannot reach ${url.host}: ${reason}`, { cause: error });
  }
}

/** The body of a 200 answer. `what` names it in errors. */
export async function readBody(response: Response, limit: number, what: string): Promise<Buffer> {
  const tooLarge = new Error(`${what} is over the limit of ${limit / MIB} MiB`);
  if (response.status !== 200 || Number(response.headers.get('content-length')) > limit) {
    await response.body?.cancel();
    if (response.status === 200) throw tooLarge;
    throw new Error(`${new URL(response.url).host} answered ${response.status} when asked for ${what}`);
  }
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    if ((length += chunk.length) > limit) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
