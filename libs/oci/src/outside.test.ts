import { makeCertificates, makeSigningKey, pushImage, scratch, signImage } from '@usher/testing';
import { startMockRegistry, startTlsServer, until } from '@usher/testing';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hostMatcher } from './hosts.ts';
import { asker, configFile } from './test-support/asking.ts';

const key = makeSigningKey();
const signer = { key: key.publicKey, ignoreLog: true };
const PATIENT = 20_000;

async function setUp(options = {}) {
  const registry = await startMockRegistry();
  onTestFinished(registry.stop);
  const image = await pushImage(registry, 'team/app');
  await signImage(image, key);
  const verifications = [];
  const ask = asker([registry.host], { onVerification: (result) => verifications.push(result), ...options });
  const check = (name = image.name, by = signer, ms = PATIENT) =>
    ask({ topic: 'signature', image: name, signer: by }, ms);
  return { registry, image, ask, check, verifications };
}

describe('the cache', () => {
  test('100 questions at once cause one verification, and a pinned image then needs no request', async () => {
    const { registry, image, check, verifications } = await setUp();
    const replies = await Promise.all(Array.from({ length: 100 }, () => check()));
    expect(replies).toEqual(Array(100).fill({ answer: { verified: true, digest: image.digest } }));
    expect(registry.seen.filter(({ url }) => url.endsWith('/v1'))).toHaveLength(1);
    registry.seen.length = 0;
    expect(await check(image.pinned)).toMatchObject({ answer: { verified: true }, keepMs: expect.any(Number) });
    expect([verifications, registry.seen]).toEqual([['verified'], []]);
  });

  test('holds for one digest and one signer, and never for a tag', async () => {
    const { registry, image, check } = await setUp();
    expect(await check()).toMatchObject({ answer: { verified: true } });
    const other = { ...signer, key: makeSigningKey().publicKey };
    expect(await check(image.name, other)).toMatchObject({ answer: { verified: false } });
    const moved = await pushImage(registry, 'team/app');
    expect(await check()).toEqual({ answer: { verified: false, digest: moved.digest, cause: 'no signature' } });
  });

  test.each(['/referrers/', '/blobs/', '/manifests/sha256:'])(
    'a failure of %s is no verdict, and is not kept',
    async (path) => {
      const { registry, image, check } = await setUp();
      registry.intercept = ({ url }, response) => url.includes(path) && response.writeHead(501).end();
      await expect(check(image.pinned)).rejects.toThrow(`${registry.host} answered 501`);
      registry.intercept = undefined;
      expect(await check(image.pinned)).toMatchObject({ answer: { verified: true } });
    },
  );
});

describe('a registry', () => {
  test('that hangs gives an error in time, and holds up no other image', async () => {
    const { registry, check } = await setUp();
    registry.intercept = ({ url }) => url.includes('/stuck/');
    const stuck = check(`${registry.host}/stuck:v1`);
    stuck.catch(() => undefined);
    await until(() => registry.seen.length > 0);
    expect(await check()).toMatchObject({ answer: { verified: true } });
    await expect(check(`${registry.host}/stuck:v1`, signer, 50)).rejects.toThrow('did not answer within 50 ms');
    registry.intercept = undefined;
    expect(await check(`${registry.host}/stuck:v1`)).toEqual({ refused: expect.stringContaining('404') });
  });

  test.each([
    ['/manifests/', Buffer.alloc(5 << 20), 'over the limit of 4 MiB'],
    ['/blobs/', Buffer.alloc(17 << 20), 'over the limit of 16 MiB'],
    ['/blobs/', 'other bytes', 'sent a signature with the digest'],
    ['/manifests/sha256:', '{}', 'sent a manifest with the digest'],
  ])('that sends something else for %s is an error (%#)', async (path, body, message) => {
    const { registry, check } = await setUp();
    registry.intercept = ({ url }, response) => url.includes(path) && (response.write(body), response.end());
    await expect(check()).rejects.toThrow(message);
  });

  test('is asked again after a 503 or a hang-up, but not before a long Retry-After has passed', async () => {
    const { registry, check } = await setUp();
    const faults = [(response) => response.writeHead(503).end(), (response) => response.destroy()];
    registry.intercept = (_request, response) => faults.shift()?.(response);
    expect(await check()).toMatchObject({ answer: { verified: true } });

    const later = new Date(Date.now() + 3_600_000).toUTCString();
    registry.intercept = (_request, response) => response.writeHead(429, { 'retry-after': later }).end();
    registry.seen.length = 0;
    await expect(check()).rejects.toThrow('answered 429');
    await expect(check()).rejects.toThrow('Retry-After has not passed');
    expect(registry.seen).toHaveLength(1);
  });

  test("gives an image's contents, through an index too", async () => {
    const { registry, image, ask } = await setUp();
    const arm = await pushImage(registry, 'team/app', 'arm');
    const entry = ({ digest }, architecture) => ({ digest, platform: { os: 'linux', architecture } });
    const index = await registry.putManifest(
      'team/app',
      { manifests: [entry(arm, 'arm64'), entry(image, 'amd64')] },
      'all',
    );
    const name = `${registry.host}/team/app:all`;
    expect(await ask({ topic: 'digest', image: name }, PATIENT)).toEqual({ answer: index.digest });
    expect(await ask({ topic: 'manifest', image: name }, PATIENT)).toMatchObject({ answer: { manifests: [{}, {}] } });
    expect(await ask({ topic: 'image', image: name }, PATIENT)).toMatchObject({
      answer: { digest: index.digest, manifestDigest: image.digest, index: {}, config: { os: 'linux' } },
    });
    expect(await ask({ topic: 'digest', image: `${name}-not` }, PATIENT)).toEqual({
      refused: expect.stringContaining('404'),
    });
  });
});

describe('the guard', () => {
  test.each([
    ['*.example.com', 'a.b.example.com', true],
    ['*.example.com', 'example.com', false],
    ['*.example.com', 'a.example.com:8443', false],
    ['example.com', 'EXAMPLE.com:443', true],
    ['example.com', 'exampleXcom', false],
    ['example.com', 'example.com.other.test', false],
    ['example.com:*', 'example.com:5000', true],
    ['docker.io', 'index.docker.io', true],
  ])('%s and %s: %s', (pattern, host, matches) => expect(hostMatcher([pattern])(host)).toBe(matches));

  test('a registry that is not allowed is never contacted', async () => {
    const [{ check, registry }, other] = [await setUp(), await setUp()];
    const refused = { refused: expect.stringContaining(`${other.registry.host}, which no policy`) };
    expect(await check(other.image.name)).toEqual(refused);
    expect(await check(undefined, { ...signer, repository: `${other.registry.host}/team/app` })).toEqual(refused);
    for (const name of [
      `${registry.host}@${other.registry.host}/a`,
      `${registry.host}/a/../b`,
      `${registry.host}/a?b`,
      '',
    ]) {
      expect(await check(name)).toEqual({ refused: 'that is not a valid name of an image' });
    }
    expect(other.registry.seen).toEqual([]);
  });

  /** A registry that sends its clients to `other`, for tokens or for blobs. */
  async function detour(kind: 'token' | 'blob') {
    const [{ registry, image }, { registry: other }] = [await setUp(), await setUp()];
    other.intercept = ({ url }, response) => response.end(registry.stored.get(url)?.content ?? '{"token":"t"}');
    const challenge = kind === 'token' ? `Bearer realm="http://${other.host}/token"` : 'Basic realm="r"';
    registry.intercept = ({ url, headers }, response) => {
      if (!headers.authorization) return response.writeHead(401, { 'www-authenticate': challenge }).end();
      const location = `http://${other.host}${url}`;
      return kind === 'blob' && url.includes('/blobs/') && response.writeHead(307, { location }).end();
    };
    const registryCredentialsFile = [configFile({ auths: { [registry.host]: { auth: btoa('ci:secret') } } })];
    const check = (byPolicy: string[], allowRegistry: string[] = []) =>
      asker([registry.host, ...byPolicy], { registryCredentialsFile, allowRegistry })(
        { topic: 'signature', image: image.name, signer },
        PATIENT,
      );
    return { other, check, sent: () => other.seen.splice(0).map(({ headers }) => headers.authorization) };
  }

  test('a redirect is followed only to an allowed host, and without credentials', async () => {
    const { other, check, sent } = await detour('blob');
    expect([await check([]), sent()]).toEqual([{ refused: expect.stringContaining(`redirects to ${other.host}`) }, []]);
    expect([await check([], [other.host]), sent()]).toMatchObject([{ answer: { verified: true } }, [undefined]]);
  });

  test('a token service must be allowed, and gets credentials only if the flag gives its exact name', async () => {
    const { other, check, sent } = await detour('token');
    expect([await check([]), sent()]).toEqual([{ refused: expect.stringContaining(`service at ${other.host}`) }, []]);
    await check([other.host], ['*']);
    expect(sent()).toEqual([undefined]);
    await check([], [other.host]);
    expect(sent()).toEqual([`Basic ${btoa('ci:secret')}`]);
  });
});

describe('credentials', () => {
  async function guarded(config: (host: string) => object) {
    const { registry, image } = await setUp();
    registry.intercept = ({ headers }, response) =>
      headers.authorization !== `Basic ${btoa('ci:right')}` && response.writeHead(401).end();
    const registryCredentialsFile = [configFile({}), configFile(config(registry.host))];
    const ask = asker([registry.host], { registryCredentialsFile });
    return ask({ topic: 'digest', image: image.name }, PATIENT).then(
      () => 'admitted',
      ({ message }) => message,
    );
  }
  const [right, wrong] = [{ auth: btoa('ci:right') }, { auth: btoa('ci:wrong') }];

  test('come from a pull secret of either form, by the most specific key', async () => {
    expect(await guarded((host) => ({ [host]: right }))).toBe('admitted');
    expect(await guarded((host) => ({ auths: { [host]: wrong, [`${host}/team`]: right } }))).toBe('admitted');
    expect(await guarded((host) => ({ auths: { [host]: wrong, [`${host}/tea`]: right } }))).toContain('refuses');
    expect(await guarded(() => ({ auths: { '*': right } }))).toContain('needs credentials');
  });

  test('come from a credential helper', async () => {
    const folder = scratch({
      'docker-credential-test': `#!/bin/sh\n[ "$1" = get ] && grep -q '^127.0.0.1:' && echo '{"Username":"ci","Secret":"right"}'\n`,
    });
    chmodSync(join(folder, 'docker-credential-test'), 0o755);
    vi.stubEnv('PATH', `${folder}:${process.env['PATH']}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await guarded(() => ({ credsStore: 'test' }))).toBe('admitted');
    expect(await guarded((host) => ({ credsStore: 'absent', credHelpers: { [host]: 'test' } }))).toBe('admitted');
    expect(await guarded(() => ({ credsStore: 'absent' }))).toContain(
      'docker-credential-absent (which is not installed)',
    );
  });
});

test('HTTP goes only to allowed origins, within limits', async () => {
  const tls = await makeCertificates();
  const server = await startTlsServer(tls, (body, { url, method, headers }, response) => {
    if (url === '/large') return void response.end(Buffer.alloc(3 << 20));
    if (url === '/moved') return void response.writeHead(302, { location: '/' }).end('gone');
    return url === '/stuck' ? undefined : { method, body, token: headers['x-token'] };
  });
  onTestFinished(server.stop);
  const call = (path: string, more = {}, allowHttp = [server.url], ms = PATIENT) =>
    asker([], { allowHttp })({ topic: 'http', method: 'GET', url: server.url + path, caBundle: tls.ca, ...more }, ms);

  expect(await call('/', { method: 'POST', body: '[1]', headers: { 'x-token': 't' } })).toEqual({
    answer: { status: 200, body: { method: 'POST', body: '[1]', token: 't' } },
  });
  expect(await call('/moved')).toEqual({ answer: { status: 302, body: null } });
  for (const origins of [[], [server.url.replace('https', 'http')], ['https://127.0.0.1']]) {
    expect(await call('/', {}, origins)).toEqual({ refused: `no --allow-http allows ${server.url}` });
  }
  expect(await call('/', { headers: { Host: 'other' } })).toEqual({ refused: 'a policy cannot set the header Host' });
  expect(await call('/', { headers: { a: 'b\r\nc: d' } })).toEqual({ refused: 'a header is not valid' });
  await expect(call('/', { caBundle: undefined })).rejects.toThrow('certificate');
  await expect(call('/large')).rejects.toThrow('over the limit of 2 MiB');
  await expect(call('/stuck', {}, undefined, 100)).rejects.toThrow('did not answer within 100 ms');
});

test('only allowed names are looked up', async () => {
  const question = { topic: 'dns', host: 'localhost' } as const;
  expect(await asker([])(question, PATIENT)).toEqual({ refused: 'no --allow-dns allows localhost' });
  expect(await asker([], { allowDns: ['localhost'] })(question, PATIENT)).toEqual({
    answer: expect.arrayContaining(['127.0.0.1']),
  });
});
