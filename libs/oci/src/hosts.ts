import { canonicalRegistry, DOCKER_HUB } from '@usher/api';

const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?$/;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

/** Where well-known registries keep their token service and their blobs. Allowing one of them allows these too. */
const COMPANIONS = new Map([
  [DOCKER_HUB, ['auth.docker.io', 'production.cloudflare.docker.com', 'production.cloudfront.docker.com']],
  ['ghcr.io', ['pkg-containers.githubusercontent.com']],
  ['quay.io', ['*.quay.io']],
]);

/** `*` alone is any host. Elsewhere it stands for part of a name or of a port, but never for both. */
export function hostMatcher(patterns: readonly string[]): (host: string) => boolean {
  if (patterns.includes('*')) return () => true;
  const escaped = (text: string): string => text.replace(/[^\w-]/g, '\\$&');
  const sources = patterns.map((pattern) => canonicalRegistry(pattern).split('*').map(escaped).join('[\\w.-]*'));
  const expression = new RegExp(`^(?:${sources.join('|')})$`);
  return (host) => sources.length > 0 && expression.test(canonicalRegistry(host));
}

/** Which hosts a registry client may talk to, and how. */
export interface HostRules {
  /** Whether `host` may be contacted on behalf of `registry`: as itself, by a redirect, or as its token service. */
  allows(host: string, registry: string): boolean;
  /** Whether a token service that is not on the registry's own host gets the registry's credentials. */
  trustsWithCredentials(host: string, registry: string): boolean;
}

/** For names that the operator wrote, such as a module's. */
export const ANY_HOST: HostRules = { allows: () => true, trustsWithCredentials: () => true };

/** For names that tenants write. Only the operator's flag, and only by a host's exact name, can share credentials. */
export function hostRules(byFlag: readonly string[], byPolicies: readonly string[]): HostRules {
  const listed = hostMatcher([...byFlag, ...byPolicies]);
  const named = hostMatcher(byFlag.filter((pattern) => !pattern.includes('*')));
  return {
    allows: (host, registry) => listed(host) || (listed(registry) && hostMatcher(COMPANIONS.get(registry) ?? [])(host)),
    trustsWithCredentials: (host, registry) => named(host) || (registry === DOCKER_HUB && host === 'auth.docker.io'),
  };
}
