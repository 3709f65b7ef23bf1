import { pemBlocks } from '@usher/basics';
import type * as X509 from '@peculiar/x509';
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';

/** PEM texts. */
export interface KeyPair {
  cert: string;
  key: string;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A certificate starts this long ago, so that a client whose clock is behind accepts it. */
const CLOCK_SKEW_MS = 3_600_000;

async function loadX509(): Promise<typeof X509> {
  await import('reflect-metadata');
  return import('@peculiar/x509');
}

/** Without an issuer, the certificate signs itself. */
async function issue(
  x509: typeof X509,
  name: string,
  lifetimeMs: number,
  extensions: X509.Extension[],
  issuer?: KeyPair,
): Promise<KeyPair> {
  const { publicKey, privateKey } = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  const subject = new x509.Name([{ CN: [name] }]);
  const authority = issuer && new x509.X509Certificate(issuer.cert);
  const issuerKey = issuer && createPrivateKey(issuer.key).export({ type: 'pkcs8', format: 'der' });
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: authority?.subjectName ?? subject,
    notBefore: new Date(Date.now() - CLOCK_SKEW_MS),
    notAfter: new Date(Math.min(Date.now() + lifetimeMs, authority?.notAfter.getTime() ?? Infinity)),
    publicKey,
    signingKey: issuerKey
      ? await webcrypto.subtle.importKey('pkcs8', issuerKey, ALGORITHM, false, ['sign'])
      : privateKey,
    signingAlgorithm: ALGORITHM,
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(authority?.publicKey ?? publicKey),
    ],
  });
  const key = KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { cert: `${certificate.toString()}\n`, key: String(key) };
}

export async function createAuthority(lifetimeMs: number): Promise<KeyPair> {
  const x509 = await loadX509();
  // Two authorities are trusted at once during a rotation, and clients tell them apart by name.
  return issue(x509, `usher-ca-${randomBytes(4).toString('hex')}`, lifetimeMs, [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
  ]);
}

/** A pair that serves `hosts`, names or addresses. It never outlives its issuer, and with none it is self-signed. */
export async function createServingPair(hosts: string[], lifetimeMs: number, issuer?: KeyPair): Promise<KeyPair> {
  const x509 = await loadX509();
  const names = hosts.map((value): X509.JsonGeneralName => ({ type: isIP(value) ? 'ip' : 'dns', value }));
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    new x509.SubjectAlternativeNameExtension(names),
  ];
  return issue(x509, 'usher', lifetimeMs, extensions, issuer);
}

/** The certificates of a PEM bundle, in order. */
export function splitCertificates(bundle: string): string[] {
  return pemBlocks(bundle, 'CERTIFICATE');
}
