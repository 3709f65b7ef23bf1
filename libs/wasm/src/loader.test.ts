import { digestOf } from '@usher/basics';
import { wasmPoliciesOf } from '@usher/dialects/kubewarden';
import { once } from 'node:events';
import { rmSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadConfiguration } from '@usher/sources';
import { documents, replaceFile, scratch, until } from '@usher/testing';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseSource } from './fetch/source.ts';
import { MAX_MODULE_BYTES } from './limits.ts';
import { createWasmLoader } from './loader.ts';
import { annotate, buildAssemblyScript, buildProbe } from './test-support/build.ts';
import { resolveOne, wasmPolicy, workerUrl } from './test-support/policies.ts';

let probe: Uint8Array;
beforeAll(async () => void (probe = await buildProbe()));

const messages = ({ problems }) => problems.map(({ field, message }) => `${field}: ${message}`);

describe('URIs', () => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const registry = (registry: string, repository: string, version: object) => ({
    reference: { registry, repository, ...version },
  });

  test.each([
    ['file:///opt/a%20b.wasm', { path: '/opt/a b.wasm' }],
    ['file://a.wasm', { path: '/etc/usher/a.wasm' }],
    ['file://../100%.wasm', { path: '/etc/100%.wasm' }],
    ['registry://example.com/a/b:v1.0', registry('example.com', 'a/b', { tag: 'v1.0' })],
    ['example.com:5000/a', registry('example.com:5000', 'a', { tag: undefined })],
    [`registry://[::1]:5000/a:v1@${digest}`, registry('[::1]:5000', 'a', { digest })],
  ])('%s', (uri, source) => expect(parseSource(uri, '/etc/usher/policy.yaml')).toMatchObject(source));

  test.each([
    ['policy.wasm', 'must begin with'],
    ['./policy.wasm', 'must begin with'],
    ['modules/policy.wasm', 'must begin with'],
    ['http://example.com/a.wasm', 'must begin with'],
    ['https://user:password@example.com/a.wasm', 'must not hold credentials'],
    ['registry://example.com/../a', 'must be registry://HOST'],
    ['registry://example.com/a@sha256:12', 'must be registry://HOST'],
  ])('%s is refused', (uri, cause) => expect(() => parseSource(uri, 'policy.yaml')).toThrow(cause));
});

describe('files', () => {
  test('a module is found by its path, and a change of its bytes is noticed', async () => {
    const manifests = scratch({ 'a module.wasm': probe });
    const file = join(manifests, 'a module.wasm');
    const policies = [
      wasmPolicy('a', { module: 'file://a module.wasm' }),
      wasmPolicy('b', { module: pathToFileURL(file) }),
    ];
    writeFileSync(join(manifests, 'policies.yaml'), documents(...policies));
    const loaded = await loadConfiguration({ manifests });
    const loader = createWasmLoader({ workerUrl });

    const first = await loader.resolve(loaded);
    expect(first.problems).toEqual([]);
    expect(first.files).toEqual([file]);
    expect([...first.modules]).toEqual([[digestOf(probe), probe]]);
    expect(wasmPoliciesOf(first.configuration).map(({ moduleDigest }) => moduleDigest)).toEqual(
      Array(2).fill(digestOf(probe)),
    );
    expect(await loader.changed()).toBe(false);

    rmSync(file);
    expect(await loader.changed()).toBe(true);
    expect(await loader.resolve(loaded)).toMatchObject({ configuration: undefined, files: [file] });
    expect(await loader.changed()).toBe(false);

    const next = annotate(probe, {});
    replaceFile(file, next);
    expect(await loader.changed()).toBe(true);
    expect([...(await loader.resolve(loaded)).modules.keys()]).toEqual([digestOf(next)]);
  });

  test('a missing, huge or invalid module is a problem of spec.module', async () => {
    const huge = join(scratch({ huge: '' }), 'huge');
    truncateSync(huge, MAX_MODULE_BYTES + 1);
    const cases = [
      [undefined, {}, /policy.wasm does not exist/],
      [undefined, { module: 'file://.' }, /is not a file/],
      [undefined, { module: `file://${huge}` }, /over the limit of 128 MiB/],
      [Buffer.from('<html>'), {}, /not a WebAssembly module/],
      [probe.subarray(0, 1000), {}, /cut short/],
      [await buildProbe((source) => source.replace('"v1"', '"v2"')), {}, /speaks protocol v2/],
      [probe, { settings: { trap: true } }, /cannot check its settings: the guest trapped/],
      [probe, { settings: { answer: {} } }, /valid is missing/],
    ] as const;
    for (const [module, spec, message] of cases) {
      expect(await resolveOne(module, spec)).toMatchObject({
        configuration: undefined,
        problems: [{ field: 'spec.module', message: expect.stringMatching(message) }],
      });
    }
  });

  test('an import that the host lacks is named', async () => {
    const module = await buildAssemblyScript({
      'policy.ts':
        'declare function connect(): i32; export function __guest_call(a: i32, b: i32): i32 { return connect(); }',
    });
    expect(messages(await resolveOne(module))).toEqual([
      'spec.module: the module has imports that Usher does not provide: policy.connect',
    ]);
  });

  test.each(['valid', 'validate'])("the settings answer's key may be %s", async (key) => {
    expect(messages(await resolveOne(probe, { settings: { answer: { [key]: true } } }))).toEqual([]);
    expect(messages(await resolveOne(probe, { settings: { answer: { [key]: false, message: 'too few' } } }))).toEqual([
      'spec.settings: the module refuses its settings: too few',
    ]);
  });
});

test("a download's query is sent, and is not kept in the configuration", async () => {
  const download = vi.spyOn(globalThis, 'fetch').mockResolvedValue(new Response(probe));
  onTestFinished(() => download.mockRestore());
  const module = 'https://127.0.0.1/policy.wasm?signature=secret';
  const { configuration } = await resolveOne(undefined, { module });
  expect(String(download.mock.calls[0][0])).toBe(module);
  expect(wasmPoliciesOf(configuration)[0].spec.module).toBe('https://127.0.0.1/policy.wasm');
});

describe('a registry', () => {
  /** Serves one artifact at any name. `guard` may answer first. */
  async function serve(guard: (...args: Parameters<RequestListener>) => unknown = () => undefined) {
    const seen = [];
    const server = createServer((request, response) => {
      seen.push(request);
      if (guard(request, response)) return;
      const layers = [{ mediaType: 'application/vnd.wasm.content.layer.v1+wasm', digest: digestOf(probe) }];
      response.end(request.url.includes('/manifests/') ? JSON.stringify({ layers }) : probe);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const host = `127.0.0.1:${server.address().port}`;
    return { host, seen, module: `registry://${host}/policy:v1` };
  }
  const dockerConfig = (text: string) => ({ registryCredentialsFile: [join(scratch({ config: text }), 'config')] });

  test('is asked once, and after a failure only when a retry is due', async () => {
    let down = true;
    const { module, seen } = await serve(
      (_request, response) => down && response.writeHead(503, { 'retry-after': 3600 }).end(),
    );
    const loaded = await loadConfiguration({
      manifests: scratch({ 'a.yaml': documents(wasmPolicy('a', { module })) }),
    });

    const patient = createWasmLoader({ workerUrl, retryAfterMs: 3_600_000 });
    expect(messages(await patient.resolve(loaded))).toEqual([expect.stringContaining('answered 503')]);
    await patient.resolve(loaded);
    expect([seen.length, await patient.changed()]).toEqual([1, false]);

    const loader = createWasmLoader({ workerUrl, retryAfterMs: 1 });
    await loader.resolve(loaded);
    down = false;
    await until(() => loader.changed());
    expect((await loader.resolve(loaded)).problems).toEqual([]);
    seen.length = 0;
    expect((await loader.resolve(loaded)).modules.size).toBe(1);
    expect([seen.length, await loader.changed()]).toEqual([0, false]);
  });

  test('that answers 429 is asked again once its Retry-After has passed', async () => {
    const times = [];
    const { module } = await serve(
      (_request, response) =>
        times.push(performance.now()) === 1 && response.writeHead(429, { 'retry-after': 1 }).end(),
    );
    expect(messages(await resolveOne(undefined, { module }))).toEqual([]);
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  test.each([
    ['one header', (bearer: string) => `Basic realm="a, Bearer realm=\\"b\\"", ${bearer}`],
    ['two headers', (bearer: string) => ['Basic realm="r"', bearer]],
  ])('may list a Bearer challenge after a Basic one, in %s', async (_form, challenges) => {
    const { host, module } = await serve(({ url, headers }, response) => {
      if (url.startsWith('/token?service=s&')) return response.end('{"token":"t"}');
      const challenge = { 'www-authenticate': challenges(`Bearer service=s,realm="http://${host}/token"`) };
      return headers.authorization !== 'Bearer t' && response.writeHead(401, challenge).end();
    });
    expect(messages(await resolveOne(undefined, { module }, dockerConfig('{}')))).toEqual([]);
  });

  test('may keep the module behind an image index', async () => {
    const layers = [{ mediaType: 'application/wasm', digest: digestOf(probe) }];
    const [other, wanted] = [{ layers: [] }, { layers }].map((manifest) => Buffer.from(JSON.stringify(manifest)));
    const index = JSON.stringify({ manifests: [other, wanted].map((each) => ({ digest: digestOf(each) })) });
    const manifests = { v1: index, [digestOf(other)]: other, [digestOf(wanted)]: wanted };
    const { module } = await serve(
      ({ url }, response) => url.includes('/manifests/') && response.end(manifests[url.split('/').at(-1)]),
    );
    const { configuration } = await resolveOne(undefined, { module });
    expect((configuration && wasmPoliciesOf(configuration)[0])?.moduleDigest).toBe(digestOf(probe));
  });

  test('gets credentials when it asks, and the host that it redirects to gets none', async () => {
    const storage = await serve();
    const { host, module } = await serve(({ url, headers }, response) => {
      if (headers.authorization !== `Basic ${btoa('ci:pass:word')}`) {
        return response.writeHead(401, { 'www-authenticate': 'Basic realm="r"' }).end();
      }
      return url.includes('/blobs/') && response.writeHead(307, { location: `http://${storage.host}/blob` }).end();
    });
    const withEntry = (entry: object) =>
      dockerConfig(`\uFEFF${JSON.stringify({ auths: { [`https://${host}/v1/`]: entry } })}\r\n`);
    const pull = async (options: object) => messages(await resolveOne(undefined, { module }, options)).join();

    expect(await pull(withEntry({ auth: btoa('ci:pass:word') }))).toBe('');
    expect(await pull(withEntry({ username: 'ci', password: 'pass:word' }))).toBe('');
    expect(storage.seen.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
    expect(await pull(withEntry({ auth: btoa('ci:wrong') }))).toMatch(/refuses the credentials in/);
    expect(await pull(dockerConfig('{}'))).toMatch(/needs credentials/);
    expect(await pull(dockerConfig('{"auths": hunter2'))).toMatch(/config is not valid JSON$/);
  });

  test('may exchange an identity token for a bearer token', async () => {
    const { host, module } = await serve((request, response) => {
      if (request.url === '/token') {
        return request.on('data', (form) =>
          response.end(`{"access_token":"for-${new URLSearchParams(`${form}`).get('refresh_token')}"}`),
        );
      }
      const challenge = { 'www-authenticate': `Bearer realm="http://${host}/token",service="s"` };
      return request.headers.authorization !== 'Bearer for-me' && response.writeHead(401, challenge).end();
    });
    const options = dockerConfig(JSON.stringify({ auths: { [host]: { identitytoken: 'me' } } }));
    expect(messages(await resolveOne(undefined, { module }, options))).toEqual([]);
  });

  test.each([
    ['/manifests/', '{"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar+gzip"}]}', /not a Wasm policy/],
    ['/manifests/', Buffer.alloc(5 << 20), /over the limit of 4 MiB/],
    ['/blobs/', 'other bytes', /sent a module with the digest/],
  ])('that sends something else for %s is refused (%#)', async (path, body, message) => {
    // Written in two steps, so that no length is announced.
    const { module } = await serve(({ url }, response) => url.includes(path) && (response.write(body), response.end()));
    expect((await resolveOne(undefined, { module })).problems).toMatchObject([
      { message: expect.stringMatching(message) },
    ]);
  });

  test('that ignores the digest it was asked for is refused', async () => {
    const { host } = await serve();
    const module = `registry://${host}/policy@sha256:${'0'.repeat(64)}`;
    expect(messages(await resolveOne(undefined, { module }))).toEqual([
      expect.stringContaining('sent a manifest with the digest'),
    ]);
  });
});
