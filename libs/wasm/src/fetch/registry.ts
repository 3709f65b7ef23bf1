// Pulls a module as the OCI distribution specification describes, with Docker's token authentication.
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { MAX_MODULE_BYTES, MIB } from '../limits.ts';
import { digestOf } from '../module/compile.ts';
import { apiHost, credentialsFor, type Credentials } from './credentials.ts';
import { ConnectionError, get, readBody, send } from './http.ts';
import type { Reference } from './source.ts';

const MANIFEST_TYPES =
  'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json';
const LAYER_TYPES = ['application/vnd.wasm.content.layer.v1+wasm', 'application/wasm'];
const MAX_DOCUMENT_BYTES = 4 * MIB;
const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/;

export async function pull(reference: Reference, credentialsFile: string, signal: AbortSignal): Promise<Buffer> {
  const ask = registryClient(reference, credentialsFile, signal);
  const { version } = reference;
  const manifest = await readBody(await ask(`manifests/${version}`), MAX_DOCUMENT_BYTES, `the manifest of ${version}`);
  if (version.startsWith('sha256:')) verify(manifest, version, 'manifest');
  const layer = wasmLayer(parseDocument(manifest, 'the manifest'));
  return verify(await readBody(await ask(`blobs/${layer}`), MAX_MODULE_BYTES, 'the module'), layer, 'module');
}

function verify(bytes: Buffer, expected: string, what: string): Buffer {
  const actual = digestOf(bytes);
  if (actual !== expected) throw new Error(`the registry sent a ${what} with the digest ${actual}, not ${expected}`);
  return bytes;
}

function parseDocument(bytes: Buffer, what: string): JsonObject {
  try {
    const document = JSON.parse(bytes.toString()) as Json;
    if (isJsonObject(document)) return document;
  } catch {
    // The parser's message could quote a token.
  }
  throw new Error(`${what} from the registry is not a JSON object`);
}

function wasmLayer({ layers }: JsonObject): string {
  const candidates = Array.isArray(layers) ? layers.filter(isJsonObject) : [];
  const digest = candidates.find(({ mediaType }) => LAYER_TYPES.includes(mediaType as string))?.['digest'];
  if (typeof digest === 'string' && /^sha256:[\da-f]{64}$/.test(digest)) return digest;
  throw new Error(`not a Wasm policy: the manifest has no layer of type ${LAYER_TYPES.join(' or ')}`);
}

/** Gets paths of one repository. Credentials are read and sent only once the registry asks for them. */
function registryClient(
  { registry, repository }: Reference,
  credentialsFile: string,
  signal: AbortSignal,
): (path: string) => Promise<Response> {
  const headers: Record<string, string> = { accept: `${MANIFEST_TYPES}, */*` };
  let scheme = 'https:';

  const attempt = async (path: string): Promise<Response> => {
    try {
      return await get(new URL(`${scheme}//${apiHost(registry)}/v2/${repository}/${path}`), headers, signal);
    } catch (error) {
      // As for Docker, a registry on loopback may speak plain HTTP.
      if (scheme === 'http:' || !LOOPBACK.test(registry) || !isNotTls(error)) throw error;
      scheme = 'http:';
      return attempt(path);
    }
  };

  return async (path) => {
    const first = await attempt(path);
    // A challenge from where a redirect led is not the registry's, and gets no credentials.
    if (first.status !== 401 || new URL(first.url).host !== new URL(`${scheme}//${apiHost(registry)}`).host)
      return first;
    await first.body?.cancel();
    const credentials = await credentialsFor(registry, credentialsFile);
    const challenge = first.headers.get('www-authenticate') ?? '';
    const authorization = /^bearer /i.test(challenge)
      ? await bearerToken(challenge, { scheme, repository, credentials, signal })
      : credentials.basic;
    if (authorization) {
      headers['authorization'] = authorization;
      const second = await attempt(path);
      if (second.status !== 401) return second;
      await second.body?.cancel();
    }
    const known = credentials.basic ?? credentials.identityToken;
    throw new Error(
      `${registry} ${known ? 'refuses the credentials in' : 'needs credentials, and has none in'} ${credentialsFile}`,
    );
  };
}

function isNotTls(error: unknown): boolean {
  return error instanceof ConnectionError && /wrong version number|packet length too long/i.test(error.message);
}

/** The header to send, or undefined when the token service refuses. */
async function bearerToken(
  challenge: string,
  context: { scheme: string; repository: string; credentials: Credentials; signal: AbortSignal },
): Promise<string | undefined> {
  const { scheme, repository, credentials, signal } = context;
  const parameter = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  const realm = URL.canParse(parameter('realm')) ? new URL(parameter('realm')) : undefined;
  if (!realm || (realm.protocol !== 'https:' && !(realm.protocol === scheme && LOOPBACK.test(realm.host)))) {
    throw new Error("the registry's token service is not at an HTTPS URL");
  }
  const query = { service: parameter('service'), scope: `repository:${repository}:pull` };

  let response: Response;
  if (credentials.identityToken) {
    const grant = { grant_type: 'refresh_token', refresh_token: credentials.identityToken, client_id: 'usher' };
    response = await send(realm, { method: 'POST', body: new URLSearchParams({ ...query, ...grant }), signal });
  } else {
    for (const [key, value] of Object.entries(query)) realm.searchParams.set(key, value);
    response = await get(realm, credentials.basic ? { authorization: credentials.basic } : {}, signal);
  }
  if (response.status === 401 || response.status === 403) return void (await response.body?.cancel());

  const answer = parseDocument(await readBody(response, MAX_DOCUMENT_BYTES, 'a token'), 'the token');
  const token = answer['token'] ?? answer['access_token'];
  if (typeof token !== 'string' || !/^[!-~]+$/.test(token))
    throw new Error("the registry's token service gave no token");
  return `Bearer ${token}`;
}
