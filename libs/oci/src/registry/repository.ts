import type { ImageName } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { createHash } from 'node:crypto';
import { MAX_DOCUMENT_BYTES, objectsAt, parseDocument, textAt } from '../documents.ts';
import { Refusal } from '../errors.ts';
import { discard, readBody, tooLarge, unexpected } from '../http.ts';
import type { Access, RegistryClient } from './client.ts';

export interface Manifest {
  digest: string;
  /** An image's manifest, or an index. */
  document: JsonObject;
}

const DIGEST = /^(?:sha256:[\da-f]{64}|sha512:[\da-f]{128})$/;
const MAX_REFERRER_PAGES = 20;

/** What registries without the referrers API answer. */
const NO_REFERRERS_API = new Set([400, 404, 405, 406]);

/** One repository, for one job. Whatever is asked for by digest is checked against it. */
export class Repository {
  readonly name: ImageName;
  readonly #client: RegistryClient;
  readonly #access: Access;

  constructor(client: RegistryClient, name: ImageName, access: Access) {
    this.name = name;
    this.#client = client;
    this.#access = access;
  }

  /** The digest that a tag has now. Docker Hub does not count a HEAD as a pull. */
  async resolve(tag: string): Promise<string> {
    const { status, headers } = await this.#client.ask(this.name, `manifests/${tag}`, this.#access, 'HEAD');
    const digest = headers.get('docker-content-digest') ?? '';
    if (status === 200 && DIGEST.test(digest)) return digest;
    if (status >= 500 || status === 429) {
      throw new Error(`${this.name.registry} answered ${status} when asked for the manifest of ${tag}`);
    }
    return (await this.manifest(tag)).digest;
  }

  /** `version` is a tag or a digest. */
  async manifest(version: string): Promise<Manifest> {
    const found = await this.manifestIfAny(version);
    if (!found) throw new Refusal(`${this.name.registry} answered 404 when asked for the manifest of ${version}`);
    return found;
  }

  async manifestIfAny(version: string): Promise<Manifest | undefined> {
    const response = await this.#client.ask(this.name, `manifests/${version}`, this.#access);
    if (response.status === 404) return void (await discard(response));
    const bytes = await readBody(response, MAX_DOCUMENT_BYTES, `the manifest of ${version}`);
    const digest = DIGEST.test(version) ? checked(bytes, version, 'manifest') : digestOf(bytes, 'sha256');
    return { digest, document: parseDocument(bytes, 'the manifest') };
  }

  /** `what` is a noun for errors. */
  async blob(descriptor: JsonObject, limit: number, what: string): Promise<Buffer> {
    const digest = digestIn(descriptor);
    if (Number(descriptor['size']) > limit) throw tooLarge(`the ${what}`, limit);
    const response = await this.#client.ask(this.name, `blobs/${digest}`, this.#access);
    const bytes = await readBody(response, limit, `the ${what}`);
    checked(bytes, digest, what);
    return bytes;
  }

  /** The descriptors of what refers to a digest, by the referrers API or else by its fall-back tag. */
  async referrers(digest: string): Promise<JsonObject[]> {
    const found: JsonObject[][] = [];
    let room = MAX_DOCUMENT_BYTES;
    for (let query: string | undefined = ''; query !== undefined;) {
      const response = await this.#client.ask(this.name, `referrers/${digest}${query}`, this.#access);
      const isIndex = response.headers.get('content-type')?.startsWith('application/vnd.oci.image.index.v1+json');
      if (NO_REFERRERS_API.has(response.status) || (response.status === 200 && !isIndex)) {
        await discard(response);
        if (query) throw new Error(unexpected(response, 'a page of referrers'));
        return objectsAt((await this.manifestIfAny(tagOf(digest)))?.document, 'manifests');
      }
      const bytes = await readBody(response, MAX_DOCUMENT_BYTES, 'the list of referrers');
      found.push(objectsAt(parseDocument(bytes, 'the list of referrers'), 'manifests'));
      if ((room -= bytes.length) < 0) throw tooLarge('the list of referrers', MAX_DOCUMENT_BYTES);
      if (found.length > MAX_REFERRER_PAGES) throw new Error(`the referrers fill over ${MAX_REFERRER_PAGES} pages`);
      // Only the query is taken, so the link cannot lead elsewhere.
      query = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(response.headers.get('link') ?? '')?.[1];
    }
    return found.flat();
  }
}

/** A digest as a tag. The specification cuts a longer hash to 64 digits. */
export const tagOf = (digest: string): string => digest.replace(':', '-').slice(0, 'sha256-'.length + 64);

/** A descriptor's digest becomes part of a URL, so nothing else may pass for one. */
export function digestIn(descriptor: JsonObject): string {
  const digest = textAt(descriptor, 'digest') ?? '';
  if (!DIGEST.test(digest)) throw new Error('the registry sent a descriptor without a valid digest');
  return digest;
}

const digestOf = (bytes: Buffer, hash: string): string => `${hash}:${createHash(hash).update(bytes).digest('hex')}`;

function checked(bytes: Buffer, expected: string, what: string): string {
  const actual = digestOf(bytes, expected.slice(0, expected.indexOf(':')));
  if (actual !== expected) throw new Error(`the registry sent a ${what} with the digest ${actual}, not ${expected}`);
  return actual;
}
