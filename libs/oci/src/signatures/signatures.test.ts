import { makeSigningKey, makeSigstore, pushImage, signImage, startMockRegistry } from '@usher/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { asker, verdict } from '../test-support/asking.ts';

const [registry, sigstore, otherSigstore] = await Promise.all([startMockRegistry(), makeSigstore(), makeSigstore()]);
afterAll(registry.stop);
const [key, otherKey] = [makeSigningKey(), makeSigningKey()];
const byKey = { key: key.publicKey, ignoreLog: true };
const { trustedRoot, log } = sigstore;
const identity = { issuer: 'https://login.example.com', subject: 'ci@example.com' };

describe.each(['tag', 'bundle'] as const)('in the %s format', (format) => {
  async function signed(by = key, options = {}) {
    const image = await pushImage(registry, 'app');
    await signImage(image, by, { format, ...options });
    return image;
  }

  test.each([['ec'], ['ec', 'P-384'], ['rsa'], ['ed25519']] as const)(
    'a key of type %s %s verifies',
    async (...type) => {
      const own = makeSigningKey(...type);
      const image = await signed(own);
      expect(await verdict(image, { key: own.publicKey, ignoreLog: true })).toBe('verified');
      expect(await verdict(image, byKey)).toBe('no valid signature: it is signed by another key');
    },
  );

  test('a key is read however YAML has folded it', async () => {
    const image = await signed();
    for (const blank of [' ', '\r\n', '\n    ']) {
      expect(await verdict(image, { ...byKey, key: key.publicKey.replaceAll('\n', blank) })).toBe('verified');
    }
  });

  test("the signed digest must be the image's", async () => {
    const { digest } = await pushImage(registry, 'app');
    expect(await verdict(await signed(key, { digest }), byKey)).toContain(`it is for another image, ${digest}`);
  });

  test('annotations must have been signed', async () => {
    const image = await signed(key, { annotations: { stage: 'prod', more: 'x' } });
    expect(await verdict(image, { ...byKey, annotations: { stage: 'prod' } })).toBe('verified');
    expect(await verdict(image, { ...byKey, annotations: { stage: 'dev' } })).toContain(
      'lacks the annotation stage=dev',
    );
  });

  test("a key's signature needs a log entry that names the key, unless the log is waived", async () => {
    const signer = { key: key.publicKey, trustedRoot };
    expect(await verdict(await signed(key, { log }), signer)).toBe('verified');
    expect(await verdict(await signed(key, { log }), { key: key.publicKey, logKey: sigstore.logKey })).toBe('verified');
    expect(await verdict(await signed(), signer)).toContain('no entry in a transparency log');
    expect(await verdict(await signed(key, { log: otherSigstore.log }), signer)).toContain(
      'log entry or timestamp does not',
    );
    expect(await verdict(await signed(key, { log: otherSigstore.log }), byKey)).toBe('verified');
    expect(await verdict(await signed(key, { log, loggedAs: otherKey.publicKey }), signer)).toContain(
      'names another key',
    );
    expect(await verdict(await signed(), { key: key.publicKey })).toMatch(/^refused: no transparency log is trusted/);
  });

  test.each([
    [identity, true],
    [{ issuerPattern: 'login', subjectPattern: '@example\\.com$' }, true],
    [{ ...identity, subject: 'ci@example.co' }, false],
    [{ ...identity, issuer: 'https://other.example.com' }, false],
    [{ issuer: identity.issuer, subjectPattern: '^admin' }, false],
    [{ issuer: identity.issuer, subjectPrefix: 'ci@' }, true],
    [{ issuer: identity.issuer, subjectPrefix: 'example' }, false],
    [{ issuer: identity.issuer, githubRepository: 'acme' }, true],
    [{ issuer: identity.issuer, githubRepository: 'acme/shop' }, true],
    [{ issuer: identity.issuer, githubRepository: 'acme/sho' }, false],
  ])('keyless, the identity %j gives %s', async (wanted, passes) => {
    const image = await signed(await sigstore.issue({ githubRepository: 'acme/shop' }), { log });
    expect(await verdict(image, { identities: [wanted], trustedRoot })).toContain(
      passes ? 'verified' : 'another identity, ci@example.com of https://login.example.com',
    );
  });

  test('keyless, the certificate must be trusted, logged, for code, and valid when the log saw it', async () => {
    const signer = { identities: [identity], trustedRoot };
    const late = (body) => log(body, Date.now());
    const unlogged = await signed(await sigstore.issue({ logged: false }), { log });
    expect(await verdict(unlogged, signer)).toContain('no timestamp of a certificate log');
    expect(await verdict(unlogged, { ...signer, ignoreCertificateLog: true })).toBe('verified');
    const foreign = await signed(await otherSigstore.issue(), { log, chain: otherSigstore.root });
    expect(await verdict(foreign, { ...signer, ignoreCertificateLog: true })).toContain('not from a trusted authority');
    expect(await verdict(await signed(await sigstore.issue(), { log: late }), signer)).toContain('was not valid at');
    const forServers = await sigstore.issue({ usage: '1.3.6.1.5.5.7.3.1' });
    expect(await verdict(await signed(forServers, { log }), signer)).toContain('not for signing code');
    const borrowed = { ...otherKey, certificate: (await sigstore.issue()).certificate };
    expect(await verdict(await signed(borrowed, { log }), signer)).toContain('does not fit its certificate');
    expect(await verdict(await signed(key, { log }), signer)).toContain('has no certificate');
  });

  test('without the log, nothing shows that an expired certificate signed in time', async () => {
    const image = await signed(await sigstore.issue(), { log });
    expect(await verdict(image, { identities: [identity], trustedRoot, ignoreLog: true })).toContain(
      'was not valid at',
    );
    expect(await verdict(image, { identities: [identity], trustedRoot, timestampChain: sigstore.root })).toContain(
      'no signed timestamp',
    );
  });

  test('a certificate stands for its key, and its chain is checked if there is one', async () => {
    const { certificate, ...own } = await sigstore.issue();
    const image = await signed(own, { log });
    const signer = { certificate, trustedRoot, ignoreCertificateLog: true };
    expect(await verdict(image, signer)).toBe('verified');
    expect(await verdict(image, { ...signer, roots: sigstore.root })).toBe('verified');
    expect(await verdict(image, { ...signer, roots: otherSigstore.root })).toContain('not from a trusted authority');
    expect(await verdict(await signed(key, { log }), signer)).toContain('another key');
  });
});

test('an attestation counts for its own type, and never as a signature', async () => {
  const image = await pushImage(registry, 'app');
  await signImage(image, key, { predicateType: 'https://example.com/scan', predicate: { findings: 0 } });
  expect(await verdict(image, byKey)).toBe('no signature');
  expect(await verdict(image, byKey, 'https://example.com/sbom')).toBe(
    'no attestation of type https://example.com/sbom',
  );
  const question = {
    topic: 'signature',
    image: image.name,
    signer: byKey,
    predicateType: 'https://example.com/scan',
  } as const;
  expect(await asker([registry.host])(question, 10_000)).toMatchObject({
    answer: { verified: true, statement: { predicate: { findings: 0 } } },
  });
});

test('other signatures, malformed ones too, hide no valid one of either format', async () => {
  const image = await pushImage(registry, 'app');
  const layers = [await registry.putBlob('app', 'application/vnd.dev.sigstore.bundle.v0.3+json', '{"mediaType":')];
  await registry.putManifest('app', { layers, subject: { digest: image.digest } });
  await signImage(image, otherKey);
  expect(await verdict(image, byKey)).toMatch(/another key; it is malformed/);
  await signImage(image, key, { format: 'tag' });
  expect(await verdict(image, byKey)).toBe('verified');
});

test("a log's name is never run as a pattern", async () => {
  const image = await pushImage(registry, 'app');
  const renamed = (body) => JSON.parse(JSON.stringify(log(body)).replace('— rekor.invalid', '— (rekor)'));
  await signImage(image, key, { log: renamed });
  expect(await verdict(image, { key: key.publicKey, trustedRoot })).toContain("its log's name is not valid");
});

test('signatures may be kept in another repository', async () => {
  const image = await pushImage(registry, 'app');
  await signImage({ ...image, repository: 'signatures' }, key, { format: 'tag' });
  expect(await verdict(image, byKey)).toBe('no signature');
  expect(await verdict(image, { ...byKey, repository: `${registry.host}/signatures` })).toBe('verified');
});

test.each([
  [{ key: 'ssh-rsa AAAA', ignoreLog: true }, 'the public key cannot be used'],
  [{ trustedRoot }, 'no key and no identity is trusted'],
  [{ trustedRoot, identities: [{ issuer: identity.issuer }] }, 'needs both an issuer and a subject'],
  [{ trustedRoot, identities: [{ issuer: 'a', subjectPattern: '(' }] }, 'the identity cannot be used'],
  [{ identities: [identity] }, 'keyless signatures need a trusted root'],
  [{ identities: [identity], trustedRoot: '{}' }, 'the trusted root cannot be used'],
])('a signer that cannot work is refused (%#)', async (signer, message) => {
  expect(await verdict(await pushImage(registry, 'app'), signer)).toMatch(new RegExp(`^refused: .*${message}`));
});
