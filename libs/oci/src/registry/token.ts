// Docker's token authentication.
import { MAX_DOCUMENT_BYTES, parseDocument, textAt } from '../documents.ts';
import { discard, readBody, request, type Outgoing } from '../http.ts';
import type { Credentials } from './credentials.ts';

/** A scheme, or a parameter with a quoted or a bare value. */
const PART = /([\w!#$%&'*+.^`|~-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The parameters of the Bearer challenge, wherever it is among those of a `www-authenticate` header. */
export function bearerChallenge(header: string): Map<string, string> | undefined {
  let bearer: Map<string, string> | undefined;
  for (const [, name = '', quoted, bare] of header.matchAll(PART)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value !== undefined) bearer?.set(name.toLowerCase(), value);
    else if (bearer) break;
    else if (name.toLowerCase() === 'bearer') bearer = new Map();
  }
  return bearer;
}

/** The header to send, or undefined when the token service refuses. */
export async function bearerToken(
  realm: URL,
  query: { service: string; scope: string },
  { basic, identityToken }: Partial<Credentials>,
  outgoing: Outgoing,
): Promise<string | undefined> {
  let response: Response;
  if (identityToken) {
    const grant = { grant_type: 'refresh_token', refresh_token: identityToken, client_id: 'usher' };
    response = await request(realm, { ...outgoing, method: 'POST', body: new URLSearchParams({ ...query, ...grant }) });
  } else {
    const url = new URL(realm);
    for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
    response = await request(url, { ...outgoing, headers: basic ? { authorization: basic } : {} });
  }
  if (response.status === 401 || response.status === 403) return void (await discard(response));

  const answer = parseDocument(await readBody(response, MAX_DOCUMENT_BYTES, 'a token'), 'the token');
  const token = textAt(answer, 'token') || textAt(answer, 'access_token') || '';
  if (!/^[!-~]+$/.test(token)) throw new Error("the registry's token service gave no token");
  return `Bearer ${token}`;
}
