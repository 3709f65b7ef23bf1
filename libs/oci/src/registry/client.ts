import { DOCKER_HUB, type ImageName } from '@usher/api';
import { LRUCache } from 'lru-cache';
import { ConnectionError, Refusal } from '../errors.ts';
import { hostMatcher, isLoopback, type HostRules } from '../hosts.ts';
import { discard, request, retryAfterMs, type Deadline, type Outgoing } from '../http.ts';
import type { RegistrySettings } from '../settings.ts';
import { credentialsFor, dockerConfigFile } from './credentials.ts';
import { bearerChallenge, bearerToken } from './token.ts';

/** One job's access to registries. */
export interface Access {
  rules: HostRules;
  deadline: Deadline;
}

const ACCEPT = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  '*/*',
].join(', ');

/** A registry that asks for a longer pause is asked again after this one. */
const MAX_PAUSE_MS = 60_000;

const apiHost = (registry: string): string => (registry === DOCKER_HUB ? 'registry-1.docker.io' : registry);

export function checkAllowed({ rules }: Pick<Access, 'rules'>, host: string, registry: string, role: string): void {
  if (!rules.allows(host, registry)) {
    throw new Refusal(`${role} ${host}, which no policy's image patterns name and no --allow-registry allows`);
  }
}

/** Speaks to registries as the OCI distribution specification describes, and remembers how each wants to be asked. */
export class RegistryClient {
  readonly #files: readonly string[];
  readonly #insecure: (host: string) => boolean;
  /** By repository. One that has expired gets a 401, and is replaced. */
  readonly #authorizations = new LRUCache<string, string>({
    max: 1000,
    maxSize: 8e6,
    sizeCalculation: (a) => a.length,
  });
  readonly #plain = new LRUCache<string, true>({ max: 100, ttl: 60_000 });
  readonly #paused = new LRUCache<string, true>({ max: 100, ttl: MAX_PAUSE_MS });

  constructor({ registryCredentialsFile: files, insecureRegistry = [] }: RegistrySettings = {}) {
    this.#files = files?.length ? files : [dockerConfigFile()];
    this.#insecure = hostMatcher(insecureRegistry);
  }

  /** `path` is below the repository's. Credentials are read and sent only once the registry has asked for them. */
  async ask(name: ImageName, path: string, access: Access, method: 'GET' | 'HEAD' = 'GET'): Promise<Response> {
    const { registry, repository } = name;
    checkAllowed(access, registry, registry, 'the registry is');
    if (this.#paused.has(registry)) throw new Error(`${registry} answered 429, and its Retry-After has not passed`);
    const outgoing: Outgoing = {
      deadline: access.deadline,
      checkRedirect: ({ host }) => checkAllowed(access, host, registry, `${registry} redirects to`),
    };
    const key = `${registry}/${repository}`;
    const attempt = (authorization: string | undefined): Promise<Response> => {
      const headers = { accept: ACCEPT, ...(authorization && { authorization }) };
      return this.#send(registry, `/v2/${repository}/${path}`, { ...outgoing, method, headers });
    };

    const first = await attempt(this.#authorizations.get(key));
    // A challenge from where a redirect led is not the registry's, and gets no credentials.
    if (first.status !== 401 || new URL(first.url).origin !== new URL(this.#origin(registry)).origin) return first;
    await discard(first);
    const { authorization, complaint } = await this.#authorize(name, first, access, outgoing);
    if (authorization) {
      const second = await attempt(authorization);
      if (second.status !== 401) {
        this.#authorizations.set(key, authorization);
        return second;
      }
      await discard(second);
    }
    throw new Error(`${registry} ${complaint}`);
  }

  #origin(registry: string): string {
    return `${this.#plain.has(registry) ? 'http' : 'https'}://${apiHost(registry)}`;
  }

  #mayBePlain(host: string): boolean {
    return isLoopback(host) || this.#insecure(host);
  }

  async #send(registry: string, path: string, outgoing: Outgoing): Promise<Response> {
    const url = new URL(this.#origin(registry) + path);
    try {
      const response = await request(url, outgoing);
      const pause = response.status === 429 ? Math.min(retryAfterMs(response), MAX_PAUSE_MS) : 0;
      if (pause > 0) this.#paused.set(registry, true, { ttl: Math.ceil(pause) });
      if (url.protocol === 'http:') this.#plain.set(registry, true);
      return response;
    } catch (error) {
      if (url.protocol === 'http:' || !this.#mayBePlain(registry) || !speaksNoTls(error, url)) throw error;
      this.#plain.set(registry, true);
      return this.#send(registry, path, outgoing);
    }
  }

  /** Answers a challenge. `complaint` is what to say if that does not help. */
  async #authorize(
    name: ImageName,
    challenged: Response,
    access: Access,
    outgoing: Outgoing,
  ): Promise<{ authorization: string | undefined; complaint: string }> {
    const { registry, repository } = name;
    const credentials = await credentialsFor(name, this.#files, access.deadline.signal);
    const known = credentials.basic ?? credentials.identityToken;
    const complaint = `${known ? 'refuses the credentials' : 'needs credentials, and has none'} in ${credentials.source}`;
    const challenge = bearerChallenge(challenged.headers.get('www-authenticate') ?? '');
    if (!challenge) return { authorization: credentials.basic, complaint };

    const address = challenge.get('realm') ?? '';
    const realm = URL.canParse(address) ? new URL(address) : undefined;
    const own = new URL(challenged.url);
    const plain = realm?.protocol === 'http:' && own.protocol === 'http:' && this.#mayBePlain(realm.host);
    if (!realm || realm.username || realm.password || (realm.protocol !== 'https:' && !plain)) {
      throw new Error("the registry's token service is not at an HTTPS URL");
    }
    checkAllowed(access, realm.host, registry, `${registry} has its token service at`);
    const trusted = realm.host === own.host || access.rules.trustsWithCredentials(realm.host, registry);
    const query = { service: challenge.get('service') ?? '', scope: `repository:${repository}:pull` };
    return {
      authorization: await bearerToken(realm, query, trusted ? credentials : {}, outgoing),
      complaint:
        known && !trusted
          ? `wants its credentials sent to ${realm.host}, which needs --allow-registry ${realm.host}`
          : complaint,
    };
  }
}

/** Without a port, a registry that speaks plain HTTP is on 80, and nothing listens on 443. */
function speaksNoTls(error: unknown, { port }: URL): boolean {
  if (!(error instanceof ConnectionError)) return false;
  return /wrong version number|packet length too long/i.test(error.message) || (!port && /REFUSED/.test(error.message));
}
