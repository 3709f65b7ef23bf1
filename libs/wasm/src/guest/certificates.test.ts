import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { webcrypto } from 'node:crypto';
import { expect, test } from 'vitest';
import { checkCertificate } from './certificates.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const authority = (pathLength?: number) => ({
  extensions: [new x509.BasicConstraintsExtension(true, pathLength, true)],
});

/** Each certificate signs the next, beginning with the root. Gives why the last is not trusted. */
async function reasonFor(...links: object[]) {
  const chain = [];
  let issuer;
  for (const [index, fields] of links.entries()) {
    const { publicKey, privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign']);
    const subject = `CN=link-${index}`;
    const self = { issuer: subject, signingKey: privateKey };
    const common = {
      subject,
      publicKey,
      signingAlgorithm: ALGORITHM,
      notBefore: new Date(0),
      notAfter: new Date(Date.now() + 3_600_000),
    };
    const { rawData } = await x509.X509CertificateGenerator.create({ ...common, ...(issuer ?? self), ...fields });
    chain.unshift({ data: [...new Uint8Array(rawData)] });
    issuer = self;
  }
  return checkCertificate({ cert: chain[0], cert_chain: chain.slice(1) }).reason;
}

test('an intermediate must be a valid authority, within its path length', async () => {
  const expired = { ...authority(), notAfter: new Date(1000) };
  expect(await reasonFor(authority(), authority(1), authority(0), {})).toBe('');
  expect(await reasonFor(expired, authority(), {})).toBe('');
  expect(await reasonFor(authority(), expired, {})).toMatch(/after its expiration/);
  expect(await reasonFor(authority(), {}, {})).toMatch(/not trusted by/);
  expect(await reasonFor(authority(), authority(0), authority(), {})).toMatch(/longer than an issuer allows/);
});

test('an issuer with the right name and another key is not trusted', async () => {
  const { privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  expect(await reasonFor(authority(), { signingKey: privateKey })).toMatch(/not trusted by/);
});

test('name constraints are never ignored', async () => {
  const onlyExample = Buffer.from('3011a00f300d820b' + Buffer.from('example.com').toString('hex'), 'hex');
  const extensions = [...authority().extensions, new x509.Extension('2.5.29.30', true, onlyExample)];
  expect(await reasonFor(authority(), { extensions }, {})).toMatch(/name constraints/);
});
