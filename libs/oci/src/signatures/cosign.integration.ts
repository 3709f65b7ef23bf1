// Both ways round: what cosign signs verifies here, and cosign accepts the keyless signatures that the tests make.
import { cosign, makeCosignKey, makeSigstore, pushImage, scratch, signImage } from '@usher/testing';
import { startMockRegistry, startRegistry } from '@usher/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { verdict } from '../test-support/asking.ts';

const [registry, mock, key] = await Promise.all([startRegistry(), startMockRegistry(), makeCosignKey()]);
afterAll(() => Promise.all([registry.stop(), mock.stop()]));
const signer = { key: key.publicKey, ignoreLog: true };
const SCAN = 'https://example.com/scan/v1';

describe.each(['tag', 'bundle'] as const)('in the %s format', (format) => {
  test("cosign's attestation, and then its signature with an annotation, verify", async () => {
    const image = await pushImage(registry, format);
    await key.attest(image, format, SCAN, { findings: 0 });
    expect([await verdict(image, signer, SCAN), await verdict(image, signer)]).toEqual(['verified', 'no signature']);
    await key.sign(image, format, '--annotations=stage=prod');
    expect(await verdict(image, { ...signer, annotations: { stage: 'prod' } })).toBe('verified');
    expect(await verdict(image, { ...signer, annotations: { stage: 'dev' } })).toContain('lacks the annotation');
  });

  test.each([
    ['in time', undefined, true],
    ['after its certificate expired', Date.now(), false],
  ])('cosign agrees about a keyless signature that was logged %s', async (_when, time, passes) => {
    const { trustedRoot, issue, log } = await makeSigstore();
    const image = await pushImage(mock, format);
    await signImage(image, await issue(), { format, log: (body) => log(body, time) });
    const [issuer, subject] = ['https://login.example.com', 'ci@example.com'];
    const flags = [
      `--certificate-oidc-issuer=${issuer}`,
      `--certificate-identity=${subject}`,
      '--trusted-root=root.json',
    ];
    const { code, stderr } = await cosign(
      ['verify', ...flags, `--new-bundle-format=${format === 'bundle'}`, image.name],
      scratch({ 'root.json': trustedRoot }),
    );
    expect([code === 0, stderr]).toEqual([
      passes,
      expect.stringMatching(passes ? /Verification for/ : /expired|outside certificate validity/),
    ]);
    expect((await verdict(image, { identities: [{ issuer, subject }], trustedRoot })) === 'verified').toBe(passes);
  });
});
