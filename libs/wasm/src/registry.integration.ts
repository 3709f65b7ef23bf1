import { digestOf } from '@usher/basics';
import { wasmPoliciesOf } from '@usher/dialects/kubewarden';
import { makeCertificates, pushModule, scratch, startRegistry } from '@usher/testing';
import { sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { buildProbe } from './test-support/build.ts';
import { resolveOne } from './test-support/policies.ts';

const REPOSITORY = 'policies/probe';

/** A registry that holds the probe under the tag v1. */
async function withProbe(auth?: object, headers?: Record<string, string>) {
  const [registry, probe] = await Promise.all([startRegistry(auth, headers), buildProbe()]);
  onTestFinished(registry.stop);
  return { host: registry.host, probe, digest: (await pushModule(registry, REPOSITORY, probe)).digest };
}

async function pull(module: string, auths: object = {}) {
  const credentialsFile = join(scratch({ config: JSON.stringify({ auths }) }), 'config');
  const { configuration, problems } = await resolveOne(
    undefined,
    { module },
    { registryCredentialsFile: [credentialsFile] },
  );
  return (configuration && wasmPoliciesOf(configuration)[0])?.moduleDigest ?? problems[0].message;
}

test('a module is pulled by tag and by digest, and a wrong digest is refused', async () => {
  const { host, probe, digest } = await withProbe();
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
  const { host, probe } = await withProbe(
    { token: { realm, service: 'registry', issuer: 'test', rootcertbundle: tls.files.ca } },
    { authorization: `Bearer ${token('registry', `repository:${REPOSITORY}:pull,push`)}` },
  );

  const module = `registry://${host}/${REPOSITORY}:v1`;
  expect(await pull(module, { [host]: { auth: btoa('ci:right') } })).toBe(digestOf(probe));
  expect(await pull(module, { [host]: { auth: btoa('ci:wrong') } })).toContain('refuses the credentials');
  expect(await pull(module, { 'other.example.com': { auth: btoa('ci:right') } })).toContain('needs credentials');
});
