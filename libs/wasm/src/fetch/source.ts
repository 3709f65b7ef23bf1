import { dirname, resolve } from 'node:path';

export interface Reference {
  /** Host and port, as written. */
  registry: string;
  repository: string;
  /** A tag, or `sha256:<hex>`. */
  version: string;
}

export type Source =
  { type: 'file'; path: string } | { type: 'https'; url: URL } | { type: 'registry'; reference: Reference };

const REFERENCE =
  /^(?<registry>(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)\/(?<repository>[a-z\d][a-z\d._-]*(?:\/[a-z\d][a-z\d._-]*)*)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha256:[\da-f]{64}))?$/;

/** Messages never repeat the URI, which may hold a password or a signed query. */
export function parseSource(uri: string, manifestFile: string): Source {
  const [, scheme, rest = uri] = /^([a-z][a-z\d+.-]*):\/\/(.*)$/s.exec(uri) ?? [];
  if (scheme === 'file') {
    // Not a URL parser, which would take the first part of a relative path for a host.
    const path = rest.replace(/(?:%[\da-f]{2})+/gi, decodeURIComponent);
    return { type: 'file', path: resolve(dirname(manifestFile), path) };
  }
  if (scheme === 'https') {
    if (!URL.canParse(uri)) throw new Error('not a valid URL');
    const url = new URL(uri);
    if (url.username || url.password) throw new Error('the URL must not hold credentials');
    return { type: 'https', url };
  }
  // As in Kubewarden, no scheme means a registry. It must look like a host, so a mistyped path contacts nobody.
  if (scheme === 'registry' || (!scheme && /^(?:localhost|\w[^/]*[.:][^/]*)\//.test(uri))) {
    return { type: 'registry', reference: parseReference(rest) };
  }
  throw new Error('must begin with file://, https:// or registry://');
}

function parseReference(text: string): Reference {
  const { registry, repository, tag, digest } = REFERENCE.exec(text)?.groups ?? {};
  if (!registry || !repository) {
    throw new Error('must be registry://HOST/REPOSITORY, followed by :TAG or @sha256:DIGEST');
  }
  return { registry, repository, version: digest ?? tag ?? 'latest' };
}
