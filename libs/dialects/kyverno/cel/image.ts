import { Boxed, CelError, func, method, NO_SUCH_OVERLOAD, types, type Library, type Run, type Value } from '@usher/cel';

/** It has a tag or a digest, and the other is empty. */
export interface ImageReference {
  readonly registry: string;
  readonly repository: string;
  readonly tag: string;
  readonly digest: string;
}

const DOCKER_HUB = 'index.docker.io';

/** As go-containerregistry's `name.ParseReference`, by which Kyverno reads every image. */
export function parseImageReference(text: string): ImageReference | undefined {
  const [named = '', digest = '', ...more] = text.split('@');
  if (more.length > 0 || (named !== text && !/^sha256:[0-9a-f]{64}$/.test(digest))) return undefined;
  const colon = named.lastIndexOf(':');
  const [name, tag] =
    colon > named.lastIndexOf('/') ? [named.slice(0, colon), named.slice(colon + 1)] : [named, 'latest'];
  const [first = ''] = name.split('/', 1);
  const host = first !== name && /[.:]|^localhost$/.test(first) ? first : '';
  const path = host ? name.slice(host.length + 1) : name;
  const isHost = /^(?:\[[\da-f:.]+\]|[^\0- #%/:?@[\\\]^`{|}]*)(?::\d*)?$/i.test(host);
  if (!isHost || !/^[a-z0-9_./-]{1,255}$/.test(path) || !/^[\w.-]{1,128}$/.test(tag)) return undefined;
  const registry = host === '' || host === 'docker.io' ? DOCKER_HUB : host;
  const repository = registry === DOCKER_HUB && !path.includes('/') ? `library/${path}` : path;
  return { registry, repository, tag: digest ? '' : tag, digest };
}

const imageType = types.opaque('kyverno.image');

class Image extends Boxed {
  constructor(
    readonly text: string,
    readonly reference: ImageReference,
  ) {
    super();
  }

  get typeName(): string {
    return imageType.name;
  }

  /** Kyverno's references remember how they were written. */
  override equals(other: Value): boolean | CelError {
    return other instanceof Image ? other.text === this.text : NO_SUCH_OVERLOAD;
  }

  override describe(): string {
    return `image(${JSON.stringify(this.text)})`;
  }
}

function parse(text: string, run: Run): Image | CelError {
  run.work(100 + text.length * 2);
  const reference = parseImageReference(text);
  return reference ? new Image(text, reference) : new CelError(`could not parse reference: ${text}`);
}

export const imageLibrary: Library = {
  functions: [
    func('image', [types.string], imageType, parse),
    func('parseImageReference', [types.string], imageType, parse),
    func('isImage', [types.string], types.bool, (text: string, run: Run) => parse(text, run) instanceof Image),
    ...(['registry', 'repository', 'tag', 'digest'] as const).map((part) =>
      method(part, [imageType], types.string, ({ reference }: Image) => reference[part]),
    ),
    method('identifier', [imageType], types.string, ({ reference }: Image) => reference.digest || reference.tag),
    method('containsDigest', [imageType], types.bool, ({ reference }: Image) => reference.digest !== ''),
  ],
};
