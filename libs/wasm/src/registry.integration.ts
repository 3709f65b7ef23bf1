import { freePort, makeCertificates, program, scratch, start, whileRunning } from '@usher/testing';
import { sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { digestOf } from './module/compile.ts';
import { buildProbe } from './test-support/build.ts';
import { resolveOne } from './test-support/policies.ts';

const REPOSITORY = 'policies/probe';

async function startRegistry(auth?: object) {
  const host = `127.0.0.1:${await freePort()}`;
  const config = { version: '0.1', storage: { filesystem: { rootdirectory: scratch() } }, http: { addr: host }, auth };
  const running = start(program('docker-registry'), [
    'serve',
    join(scratch({ config: JSON.stringify(config) }), 'config'),
  ]);
  onTestFinished(async () => void (await running.stop()));
  await whileRunning(running, () => fetch(`http://${host}/v2/`));
  return host;
}

/** Pushes as `kwctl push` does, under the tag v1. Gives the manifest's digest. */
async function push(host: string, module: Uint8Array, headers: Record<string, string> = {}) {
  const base = `http://${host}/v2/${REPOSITORY}`;
  const upload = async (mediaType: string, body: Uint8Array) => {
    const started = await fetch(`${base}/blobs/uploads/`, { method: 'POST', headers });
    const finished = await fetch(`${started.headers.get('location')}&digest=${digestOf(body)}`, {
      method: 'PUT',
      headers,
      body,
    });
    expect(finished.status).toBe(201);
    return { mediaType, digest: digestOf(body), size: body.length };
  };
  const mediaType = 'application/vnd.oci.image.manifest.v1+json';
  const config = await upload('application/vnd.wasm.config.v1+json', Buffer.from('{}'));
  const layers = [await upload('application/vnd.wasm.content.layer.v1+wasm', module)];
  const body = JSON.stringify({ schemaVersion: 2, mediaType, config, layers });
  const stored = await fetch(`${base}/manifests/v1`, {
    method: 'PUT',
    headers: { ...headers, 'content-type': mediaType },
    body,
  });
  expect(stored.status).toBe(201);
  return stored.headers.get('docker-content-digest');
}

async function pull(module: string, auths: object = {}) {
  const credentialsFile = join(scratch({ config: JSON.stringify({ auths }) }), 'config');
  const { configuration, problems } = await resolveOne(undefined, { module }, { credentialsFile });
  return configuration?.wasmPolicies[0].moduleDigest ?? problems[0].message;
}

test('a module is pulled by tag and by digest, and a wrong digest is refused', async () => {
  const [host, probe] = await Promise.all([startRegistry(), buildProbe()]);
  const digest = await push(host, probe);
  const name = `registry://${host}/${REPOSITORY}`;
  const wrong = `sha256:${'0'.repeat(64)}`;

  expect(await pull(`${name}:v1`)).toBe(digestOf(probe));
  expect(await pull(`${name}@${digest}`)).toBe(digestOf(probe));
  expect(await pull(`${name}@${wrong}`)).toBe(`${host} answered 404 when asked for the manifest of ${wrong}`);
  expect(await pull(`${name}:v1@${wrong}`)).toContain('answered 404');
  expect(await pull(`${name}:v2`)).toContain('answered 404');
});

test("a registry with token authentication takes Docker's credentials", async () => {
  const tls = await makeCertificates();
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
  const token = (aud: string, scope: string) => {
    const [type, name, actions] = scope.split(':');
    const header = { typ: 'JWT', alg: 'ES256', x5c: [new X509Certificate(tls.cert).raw.toString('base64')] };
    const claims = {
      iss: 'test',
      aud,
      exp: Math.floor(Date.now() / 1000) + 600,
      access: [{ type, name, actions: actions.split(',') }],
    };
    const signed = `${encode(header)}.${encode(claims)}`;
    return `${signed}.${sign('sha256', Buffer.from(signed), { key: tls.key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
  };
  const tokens = createServer(({ url, headers }, response) => {
    if (headers.authorization !== `Basic ${btoa('ci:right')}`) return response.writeHead(401).end();
    const query = new URLSearchParams(url.split('?')[1]);
    response.end(JSON.stringify({ token: token(query.get('service'), query.get('scope')) }));
  });
  await once(tokens.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => tokens.close().closeAllConnections());

  const realm = `http://127.0.0.1:${tokens.address().port}/token`;
  const host = await startRegistry({
    token: { realm, service: 'registry', issuer: 'test', rootcertbundle: tls.files.ca },
  });
  const probe = await buildProbe();
  await push(host, probe, { authorization: `Bearer ${token('registry', `repository:${REPOSITORY}:pull,push`)}` });

  const module = `registry://${host}/${REPOSITORY}:v1`;
  expect(await pull(module, { [host]: { auth: btoa('ci:right') } })).toBe(digestOf(probe));
  expect(await pull(module, { [host]: { auth: btoa('ci:wrong') } })).toContain('refuses the credentials');
  expect(await pull(module, { 'other.example.com': { auth: btoa('ci:right') } })).toContain('needs credentials');
});
