import { namesRegistry, parseImageName, type ImageName } from '@usher/api';
import { dirname, resolve } from 'node:path';

export type Source =
  { type: 'file'; path: string } | { type: 'https'; url: URL } | { type: 'registry'; reference: ImageName };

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

function parseReference(text: string): ImageName {
  // A host without a dot, such as a Service's name, would be taken for a user of Docker Hub.
  const name = parseImageName(text.replace(/^[^/]+(?=\/)/, (host) => (namesRegistry(host) ? host : `${host}:443`)));
  if (!name || !text.includes('/')) {
    throw new Error('must be registry://HOST/REPOSITORY, followed by :TAG or @sha256:DIGEST');
  }
  return name;
}
