// A real guest, the engine, the registry client and a registry, with no bus between them.
import { answeringOutside } from '@usher/admission';
import { compileAdmission, configurationFromText } from '@usher/dialects';
import { formatProblem } from '@usher/manifests';
import { createOutside } from '@usher/oci';
import { loadConfiguration } from '@usher/sources';
import { documents, makeSigningKey, makeSigstore, podRequest, pushImage, pushModule } from '@usher/testing';
import { POD_RULE, scratch, signImage, startMockRegistry } from '@usher/testing';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { createWasmLoader } from './loader.ts';
import { buildProbe } from './test-support/build.ts';
import { loadGuest, resolveOne, wasmPolicy, workerUrl } from './test-support/policies.ts';

const [registry, probe, sigstore] = await Promise.all([startMockRegistry(), buildProbe(), makeSigstore()]);
afterAll(registry.stop);
const [key, otherKey] = [makeSigningKey(), makeSigningKey()];
const folder = scratch({ root: sigstore.trustedRoot, docker: '{}' });
const settings = { sigstoreTrustedRoot: join(folder, 'root'), registryCredentialsFile: [join(folder, 'docker')] };

describe("a guest's calls under oci and net", () => {
  /** The probe makes the call, accepts if it succeeds, and gives the reply as its message. */
  async function caller(spec: object = {}, context: object = {}) {
    const { loaded } = await loadGuest(probe);
    const ask = createOutside({ ...settings, allowRegistry: [registry.host], allowDns: ['localhost'] }).askerFor([]);
    let last;
    const engine = await compileAdmission(await configurationFromText(documents(wasmPolicy('test', spec))), {
      callWasm: async (call) => (last = await loaded.call(call)),
      answerers: [answeringOutside(ask)],
    });
    return async (call: string, payload: unknown) => {
      const options = { namespace: call.slice(0, 3), operation: call.slice(4), payload };
      const decision = await engine.review(podRequest({}, { name: 'host', options }), 'admit', context);
      return { decision, reply: last.accepted ? JSON.parse(last.message) : last.message };
    };
  }

  test('read a registry and DNS, where the flags allow it', async () => {
    const [call, image] = await Promise.all([caller(), pushImage(registry, 'read')]);
    const reply = async (name: string, payload: unknown) => (await call(name, payload)).reply;
    expect(await reply('oci/v1/manifest_digest', image.name)).toEqual({ digest: image.digest });
    expect(await reply('oci/v1/oci_manifest', image.name)).toMatchObject({ schemaVersion: 2, layers: [] });
    expect(await reply('oci/v1/oci_manifest_config', image.name)).toMatchObject({
      digest: image.digest,
      config: { os: 'linux' },
    });
    expect((await reply('net/v1/dns_lookup_host', 'localhost')).ips).toContain('127.0.0.1');
    expect(await reply('net/v1/dns_lookup_host', 'other.invalid')).toBe('no --allow-dns allows other.invalid');
    expect(await reply('oci/v1/manifest_digest', 'other.invalid/app')).toContain('--allow-registry');
    expect(await reply('oci/v1/manifest_digest', 7)).toContain('the host call is malformed');
  });

  test('verify only if every signer has signed', async () => {
    const [call, image] = await Promise.all([caller(), pushImage(registry, 'signed')]);
    const [issuer, subject] = ['https://token.actions.githubusercontent.com', 'https://github.com/acme/app/ci.yml'];
    const keyless = await sigstore.issue({ issuer, subject, githubRepository: 'acme/app' });
    await signImage(image, key, { format: 'tag', annotations: { stage: 'prod' } });
    await signImage(image, keyless, { log: sigstore.log });
    const verify = async (type: string, fields: object) =>
      (await call('oci/v2/verify', { type: `Sigstore${type}Verify`, image: image.name, annotations: null, ...fields }))
        .reply;
    const trusted = { is_trusted: true, digest: image.digest };
    const certificate = [...Buffer.from(keyless.certificate)];

    const v1 = { SigstorePubKeyVerify: { image: image.name, pub_keys: [key.publicKey] } };
    expect((await call('oci/v1/verify', v1)).reply).toEqual(trusted);
    expect(await verify('PubKey', { pub_keys: [key.publicKey], annotations: { stage: 'prod' } })).toEqual(trusted);
    expect(await verify('Keyless', { keyless: [{ issuer, subject }] })).toEqual(trusted);
    const prefix = (url: string) => ({ keyless_prefix: [{ issuer, url_prefix: `https://github.com/${url}` }] });
    expect(await verify('KeylessPrefix', prefix('acme'))).toEqual(trusted);
    expect(await verify('GithubActions', { owner: 'acme', repo: 'app' })).toEqual(trusted);
    expect(await verify('Certificate', { certificate, require_rekor_bundle: true })).toEqual(trusted);

    expect(await verify('PubKey', { pub_keys: [key.publicKey, otherKey.publicKey] })).toContain('another key');
    expect(await verify('PubKey', { pub_keys: [key.publicKey], annotations: { stage: 'dev' } })).toContain('lacks');
    expect(await verify('PubKey', { pub_keys: [] })).toContain('malformed');
    expect(await verify('KeylessPrefix', prefix('ac'))).toContain('another identity');
    expect(await verify('GithubActions', { owner: 'acme', repo: 'other' })).toContain('another identity');
  });

  test("follow failurePolicy when the registry fails, but not when the image's name is at fault", async () => {
    const call = await caller({ failurePolicy: 'Ignore' });
    registry.intercept = ({ url }, response) => url.includes('/broken/') && response.writeHead(500).end();
    const decisionOn = async (name: string) =>
      (await call('oci/v1/manifest_digest', `${registry.host}/${name}`)).decision;
    expect(await decisionOn('broken')).toMatchObject({ allowed: true, hooks: [{ evaluation: 'error' }] });
    expect(await decisionOn('absent')).toMatchObject({ allowed: false, hooks: [{ evaluation: 'failed' }] });
  });

  test('leave the policy out when the caller wants none', async () => {
    const before = registry.seen.length;
    const { decision } = await (
      await caller({}, { skipOutside: true })
    )('oci/v1/manifest_digest', `${registry.host}/a`);
    expect(decision).toMatchObject({ allowed: true, leftOut: [{ name: 'test' }], hooks: [{ evaluation: 'skipped' }] });
    expect(registry.seen).toHaveLength(before);
  });
});

describe('a module that must be signed', () => {
  const byKey = ({ publicKey }) => ({ kind: 'pubKey', key: publicKey });
  const byIdentity = {
    kind: 'genericIssuer',
    issuer: 'https://login.example.com',
    subject: { equal: 'ci@example.com' },
  };
  const requiring = (config: object) => ({
    ...settings,
    moduleVerificationConfig: join(scratch({ 'v.yml': documents({ apiVersion: 'v1', ...config }) }), 'v.yml'),
  });

  test('loads only with enough signatures, and from a registry', async () => {
    const module = await pushModule(registry, 'module', probe);
    const problem = async (config: object, name = module.name) =>
      (await resolveOne(probe, { module: name }, requiring(config))).problems[0]?.message;
    expect(await problem({ allOf: [byKey(key)] })).toContain(
      '0 of the 1 signatures that it needs: allOf[0]: no signature',
    );

    await signImage(module, key, { format: 'tag' });
    await signImage(module, await sigstore.issue(), { log: sigstore.log });
    const signatures = [byKey(otherKey), byKey(key), byIdentity];
    expect(await problem({ allOf: [byKey(key), byIdentity] })).toBeUndefined();
    expect(await problem({ anyOf: { minimumMatches: 2, signatures } })).toBeUndefined();
    expect(await problem({ anyOf: { minimumMatches: 3, signatures } })).toContain('2 of the 3 signatures');
    expect(await problem({ allOf: [byKey(otherKey)], anyOf: { signatures } })).toContain('another key');
    expect(await problem({ allOf: [byKey(key)] }, 'file://policy.wasm')).toContain('only a module in a registry');

    expect(await problem({})).toMatch(/v\.yml:2:1.*allOf or anyOf must list a signature/);
    expect(await problem({ anyOf: { minimumMatches: 0, signatures } })).toContain('anyOf.minimumMatches');
    expect(await problem({ allOf: [{ kind: 'pubKey', repo: 'x', key: 'k' }] })).toContain('unknown field "repo"');
  });

  test("is verified again when the requirement changes, a group's member too", async () => {
    const module = await pushModule(registry, 'member', probe);
    await signImage(module, key, { format: 'tag' });
    const spec = { rules: [POD_RULE], policies: { a: { module: module.name } }, expression: 'a()', message: 'no' };
    const group = { ...wasmPolicy('g'), kind: 'ClusterAdmissionPolicyGroup', spec };
    const loaded = await loadConfiguration({ manifests: scratch({ 'g.yaml': documents(group) }) });
    const options = requiring({ allOf: [byKey(key)] });
    const loader = createWasmLoader({ workerUrl, ...options });
    expect([(await loader.resolve(loaded)).problems, await loader.changed()]).toEqual([[], false]);

    writeFileSync(options.moduleVerificationConfig, documents({ allOf: [byKey(key), byKey(otherKey)] }));
    expect(await loader.changed()).toBe(true);
    expect((await loader.resolve(loaded)).problems.map(formatProblem)).toEqual([
      expect.stringMatching(/g\.yaml:\d+.*spec\.policies\.a\.module: the module has 1 of the 2/),
    ]);
  });
});
