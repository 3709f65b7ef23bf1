import type { HttpQuestion, OutsideTopics } from '@usher/api';
import { readUpTo } from '@usher/basics';
import { parseJson, type Json } from '@usher/json';
import { lookup } from 'node:dns/promises';
import { Agent, request } from 'undici';
import { Refusal } from './errors.ts';
import { hostMatcher } from './hosts.ts';
import { connectionError, MIB, tooLarge } from './http.ts';

const MAX_BODY_BYTES = 2 * MIB;

/** They would let a policy reach another site than the one that is allowed, or split a request. */
const RESERVED_HEADERS = /^(?:host|connection|upgrade|content-length|transfer-encoding)$/i;

/** An origin such as `https://*.example.com`. Without a scheme it is HTTPS. */
function allows(origins: readonly string[], { protocol, host }: URL): boolean {
  const hosts = origins.flatMap((origin) => {
    const [, scheme = 'https:', rest = ''] = /^(?:(https?:)\/\/)?([^/]*)\/?$/.exec(origin) ?? [];
    return scheme === protocol ? [scheme === 'http:' ? rest.replace(/:80$/, '') : rest] : [];
  });
  return hostMatcher(hosts)(host);
}

/** One request, with no retry and no redirect. Messages name only the host, since a URL may hold a token. */
export async function callHttp(
  { method, url: address, headers = {}, body, caBundle }: HttpQuestion,
  origins: readonly string[],
  signal: AbortSignal,
): Promise<OutsideTopics['http']['answer']> {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Refusal('the URL is not a valid one of HTTP or HTTPS');
  if (!allows(origins, url)) throw new Refusal(`no --allow-http allows ${url.origin}`);
  const reserved = Object.keys(headers).find((name) => RESERVED_HEADERS.test(name));
  if (reserved) throw new Refusal(`a policy cannot set the header ${reserved}`);
  if (Buffer.byteLength(body ?? '') > MAX_BODY_BYTES) throw new Refusal(tooLarge('the body', MAX_BODY_BYTES).message);

  const dispatcher = caBundle ? new Agent({ connect: { ca: caBundle } }) : undefined;
  let status: number, bytes: Buffer | undefined;
  try {
    const response = await request(url, { method, headers, body, signal, dispatcher });
    [status, bytes] = [response.statusCode, await readUpTo(response.body, MAX_BODY_BYTES)];
  } catch (error) {
    if ((error as { code?: string }).code === 'UND_ERR_INVALID_ARG') throw new Refusal('a header is not valid');
    throw connectionError(url.host, error);
  } finally {
    await dispatcher?.destroy();
  }
  if (!bytes) throw tooLarge(`the answer of ${url.host}`, MAX_BODY_BYTES);
  return { status, body: jsonOrNull(bytes) };
}

function jsonOrNull(bytes: Buffer): Json {
  try {
    return parseJson(bytes.toString());
  } catch {
    return null;
  }
}

export async function lookUpHost(host: string, allowed: readonly string[]): Promise<string[]> {
  if (!/^[\w.-]{1,254}$/.test(host)) throw new Refusal('that is not the name of a host');
  if (!hostMatcher(allowed)(host)) throw new Refusal(`no --allow-dns allows ${host}`);
  try {
    return (await lookup(host, { all: true })).map(({ address }) => address);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code === 'ENOTFOUND' ? new Refusal(`${host} has no address`) : new Error(`cannot look up ${host}: ${code}`);
  }
}
