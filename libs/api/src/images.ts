/** The name of an image or another artifact in a registry. */
export interface ImageName {
  /** Host and port. Docker Hub is `index.docker.io`. */
  registry: string;
  repository: string;
  /** Absent when the name gives none. */
  tag?: string | undefined;
  digest?: string | undefined;
}

export const DOCKER_HUB = 'index.docker.io';

const HOST = /^(?:[a-z\d][a-z\d._-]*|\[[\da-f:]+\])(?::\d{1,5})?$/;
const PATH =
  /^(?<repository>[a-z\d][a-z\d._-]*(?:\/[a-z\d][a-z\d._-]*)*)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha256:[\da-f]{64}|sha512:[\da-f]{128}))?$/;

/** A name of 255 characters, with the longest tag and digest. */
const MAX_LENGTH = 520;

/** One spelling for each registry: a host's case, HTTPS's port and Docker Hub's aliases make no difference. */
export function canonicalRegistry(host: string): string {
  const name = host.toLowerCase().replace(/\.?(?::0*443)?$|\.(?=:\d+$)/, '');
  return name === 'docker.io' || name === 'registry-1.docker.io' ? DOCKER_HUB : name;
}

/** Whether the first part of a name is a registry, and not a user of Docker Hub. */
export function namesRegistry(part: string): boolean {
  return part === 'localhost' || /[.:A-Z]/.test(part);
}

/** Reads a name as a container runtime does. Undefined when it is not valid. */
export function parseImageName(text: string): ImageName | undefined {
  if (text.length > MAX_LENGTH) return undefined;
  const slash = text.indexOf('/');
  const hosted = slash > 0 && namesRegistry(text.slice(0, slash));
  const registry = hosted ? canonicalRegistry(text.slice(0, slash)) : DOCKER_HUB;
  const { repository, tag, digest } = PATH.exec(hosted ? text.slice(slash + 1) : text)?.groups ?? {};
  if (!repository || !HOST.test(registry)) return undefined;
  const official = registry === DOCKER_HUB && !repository.includes('/');
  return { registry, repository: official ? `library/${repository}` : repository, tag, digest };
}
