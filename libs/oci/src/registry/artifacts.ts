import type { ImageContents } from '@usher/api';
import { isJsonObject, type JsonObject } from '@usher/json';
import { MAX_DOCUMENT_BYTES, objectsAt, parseDocument, textAt } from '../documents.ts';
import { Refusal } from '../errors.ts';
import { digestIn, type Manifest, type Repository } from './repository.ts';

const WASM_LAYERS = ['application/vnd.wasm.content.layer.v1+wasm', 'application/wasm'];

/** How many entries of indexes are read for one name. Indexes may nest. */
const MAX_FOLLOWED = 16;

/** The manifests that `top` is or leads to. `choose` picks and orders the entries of an index. */
async function* manifestsOf(
  repository: Repository,
  top: Manifest,
  choose: (entries: JsonObject[]) => JsonObject[],
): AsyncGenerator<Manifest> {
  const pending: JsonObject[] = [];
  for (let current = top, followed = 0; followed <= MAX_FOLLOWED; followed++) {
    if (current.document['manifests']) pending.unshift(...choose(objectsAt(current.document, 'manifests')));
    else yield current;
    const next = pending.shift();
    if (!next) return;
    current = await repository.manifest(digestIn(next));
  }
}

const platformOf = (entry: JsonObject): string =>
  entry['platform'] ? `${textAt(entry, 'platform', 'os')}/${textAt(entry, 'platform', 'architecture')}` : 'any';

const forPlatforms =
  (...wanted: RegExp[]) =>
  (entries: JsonObject[]): JsonObject[] =>
    wanted.flatMap((pattern) => entries.filter((entry) => pattern.test(platformOf(entry))).slice(0, MAX_FOLLOWED));

/** Of an index, the image for linux/amd64, as Kyverno takes it, so that every member gives the same answer. */
export async function readImage(repository: Repository, top: Manifest): Promise<ImageContents> {
  for await (const { digest, document } of manifestsOf(repository, top, forPlatforms(/^linux\/amd64$/, /^any$/))) {
    if (!isJsonObject(document['config'])) break;
    const bytes = await repository.blob(document['config'], MAX_DOCUMENT_BYTES, 'configuration');
    return {
      digest: top.digest,
      ...(digest !== top.digest && { index: top.document }),
      manifest: document,
      manifestDigest: digest,
      config: parseDocument(bytes, 'the configuration'),
    };
  }
  throw new Refusal('it is neither an image nor an index with one for linux/amd64');
}

export async function readWasmModule(repository: Repository, top: Manifest, limit: number): Promise<Buffer> {
  for await (const { document } of manifestsOf(repository, top, forPlatforms(/\/wasm/, /^(?!.*\/wasm)/))) {
    const layer = objectsAt(document, 'layers').find((each) => WASM_LAYERS.includes(textAt(each, 'mediaType') ?? ''));
    if (layer) return repository.blob(layer, limit, 'module');
  }
  throw new Refusal(`not a Wasm policy: the manifest has no layer of type ${WASM_LAYERS.join(' or ')}`);
}
