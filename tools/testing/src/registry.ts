import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { scratch } from './files.ts';
import { freePort, program, run, start, whileRunning, type Finished } from './processes.ts';

export const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
export const OCI_INDEX = 'application/vnd.oci.image.index.v1+json';

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  [more: string]: unknown;
}

export interface Registry {
  host: string;
  putBlob(repository: string, mediaType: string, content: string | Uint8Array): Promise<Descriptor>;
  /** Without a tag, under its digest alone. */
  putManifest(repository: string, manifest: Record<string, unknown>, tag?: string): Promise<Descriptor>;
  stop(): Promise<void>;
}

export function describeContent(mediaType: string, content: string | Uint8Array): Descriptor {
  const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
  return { mediaType, digest, size: Buffer.byteLength(content) };
}

function encode(manifest: Record<string, unknown>): [string, Descriptor] {
  const mediaType = manifest['manifests'] ? OCI_INDEX : OCI_MANIFEST;
  const text = JSON.stringify({ schemaVersion: 2, mediaType, ...manifest });
  return [text, describeContent(mediaType, text)];
}

/** The real docker-registry, on loopback. `headers` go with each push. */
export async function startRegistry(auth?: object, headers: Record<string, string> = {}): Promise<Registry> {
  const host = `127.0.0.1:${await freePort()}`;
  const config = { version: '0.1', storage: { filesystem: { rootdirectory: scratch() } }, http: { addr: host }, auth };
  const file = join(scratch({ config: JSON.stringify(config) }), 'config');
  const running = start(program('docker-registry'), ['serve', file]);
  await whileRunning(running, () => fetch(`http://${host}/v2/`));
  const put = async (url: string, body: string | Uint8Array, type: string): Promise<void> => {
    const response = await fetch(url, { method: 'PUT', headers: { ...headers, 'content-type': type }, body });
    if (response.status !== 201) throw new Error(`the push failed: ${await response.text()}`);
  };
  return {
    host,
    async putBlob(repository, mediaType, content) {
      const descriptor = describeContent(mediaType, content);
      const started = await fetch(`http://${host}/v2/${repository}/blobs/uploads/`, { method: 'POST', headers });
      await put(`${started.headers.get('location')}&digest=${descriptor.digest}`, content, 'application/octet-stream');
      return descriptor;
    },
    async putManifest(repository, manifest, tag) {
      const [text, descriptor] = encode(manifest);
      await put(`http://${host}/v2/${repository}/manifests/${tag ?? descriptor.digest}`, text, descriptor.mediaType);
      return descriptor;
    },
    stop: async () => void (await running.stop()),
  };
}

export interface MockRegistry extends Registry {
  seen: IncomingMessage[];
  /** By path. */
  stored: Map<string, { type: string; content: string | Uint8Array }>;
  /** Sees each request first. If it returns something truthy, the answer is its own. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => unknown;
}

/** A registry in this process that can be made to misbehave. Unlike Debian's, it has the referrers API, in pages of one. */
export async function startMockRegistry(): Promise<MockRegistry> {
  const stored: MockRegistry['stored'] = new Map();
  const referrers = new Map<string, Descriptor[]>();
  const server = createServer((request, response) => {
    registry.seen.push(request);
    if (registry.intercept?.(request, response)) return;
    const [path = '', page = '0'] = (request.url ?? '').split('?page=');
    if (path.includes('/referrers/')) {
      const [entry, next] = referrers.get(path)?.slice(Number(page)) ?? [];
      const link = next && { link: `<${path}?page=${Number(page) + 1}>; rel="next"` };
      return response
        .writeHead(200, { 'content-type': OCI_INDEX, ...link })
        .end(encode({ manifests: entry ? [entry] : [] })[0]);
    }
    if (path === '/v2/') return response.end();
    const found = stored.get(path);
    if (!found) return response.writeHead(404).end();
    const { digest } = describeContent(found.type, found.content);
    response.writeHead(200, { 'content-type': found.type, 'docker-content-digest': digest }).end(found.content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const registry: MockRegistry = {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    seen: [],
    stored,
    async putBlob(repository, type, content) {
      const descriptor = describeContent(type, content);
      stored.set(`/v2/${repository}/blobs/${descriptor.digest}`, { type, content });
      return descriptor;
    },
    async putManifest(repository, manifest, tag) {
      const [content, descriptor] = encode(manifest);
      for (const version of [descriptor.digest, tag ?? descriptor.digest]) {
        stored.set(`/v2/${repository}/manifests/${version}`, { type: descriptor.mediaType, content });
      }
      const { subject, artifactType, annotations } = manifest;
      const path = `/v2/${repository}/referrers/${(subject as Descriptor | undefined)?.digest}`;
      if (subject) referrers.set(path, [...(referrers.get(path) ?? []), { ...descriptor, artifactType, annotations }]);
      return descriptor;
    },
    stop: async () => server.close().closeAllConnections(),
  };
  return registry;
}

export interface Image extends Descriptor {
  registry: Registry;
  repository: string;
  /** With its tag. */
  name: string;
  /** With its tag and its digest. */
  pinned: string;
}

/** An image without layers, unlike any other. Its configuration has the label `made`. */
export async function pushImage(registry: Registry, repository: string, tag = 'v1'): Promise<Image> {
  const settings = { architecture: 'amd64', os: 'linux', config: { Labels: { made: crypto.randomUUID() } } };
  const config = await registry.putBlob(
    repository,
    'application/vnd.oci.image.config.v1+json',
    JSON.stringify(settings),
  );
  return asImage(registry, repository, tag, await registry.putManifest(repository, { config, layers: [] }, tag));
}

/** A Wasm module, as `kwctl push` stores one. */
export async function pushModule(registry: Registry, repository: string, module: Uint8Array): Promise<Image> {
  const config = await registry.putBlob(repository, 'application/vnd.wasm.config.v1+json', '{}');
  const layers = [await registry.putBlob(repository, 'application/vnd.wasm.content.layer.v1+wasm', module)];
  return asImage(registry, repository, 'v1', await registry.putManifest(repository, { config, layers }, 'v1'));
}

function asImage(registry: Registry, repository: string, tag: string, descriptor: Descriptor): Image {
  const name = `${registry.host}/${repository}:${tag}`;
  return { ...descriptor, registry, repository, name, pinned: `${name}@${descriptor.digest}` };
}

/** Runs the real cosign. Its proxy is a closed port, which Go uses for all but loopback, so it can reach nothing else. */
export async function cosign(args: string[], cwd = scratch()): Promise<Finished> {
  const proxy = `http://127.0.0.1:${await freePort()}`;
  const proxies = { HTTPS_PROXY: proxy, HTTP_PROXY: proxy, NO_PROXY: '', no_proxy: '' };
  return run(program('cosign'), args, { cwd, env: { HOME: cwd, DOCKER_CONFIG: cwd, COSIGN_PASSWORD: '', ...proxies } });
}

export type SignatureFormat = 'tag' | 'bundle';

export interface CosignKey {
  publicKey: string;
  sign(image: Image, format: SignatureFormat, ...flags: string[]): Promise<void>;
  attest(image: Image, format: SignatureFormat, type: string, predicate: object): Promise<void>;
}

/** A key of cosign's own making, which signs without a transparency log. */
export async function makeCosignKey(): Promise<CosignKey> {
  const folder = scratch();
  const must = async (...args: string[]): Promise<void> => {
    const { code, stderr } = await cosign(args, folder);
    if (code !== 0) throw new Error(`cosign ${args[0]} failed: ${stderr}`);
  };
  await must('generate-key-pair');
  const common = (image: Image, format: SignatureFormat): string[] => [
    ...['--yes', '--key=cosign.key', '--use-signing-config=false', '--tlog-upload=false'],
    `--new-bundle-format=${format === 'bundle'}`,
    `${image.registry.host}/${image.repository}@${image.digest}`,
  ];
  return {
    publicKey: readFileSync(join(folder, 'cosign.pub'), 'utf8'),
    sign: (image, format, ...flags) => must('sign', ...flags, ...common(image, format)),
    attest(image, format, type, predicate) {
      const file = join(scratch({ predicate: JSON.stringify(predicate) }), 'predicate');
      return must('attest', `--type=${type}`, `--predicate=${file}`, ...common(image, format));
    },
  };
}
