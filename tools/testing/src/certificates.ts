import type { Extension } from '@peculiar/x509';
import { KeyObject, webcrypto } from 'node:crypto';
import { join } from 'node:path';
import { scratch } from './files.ts';

type Part = 'ca' | 'cert' | 'key' | 'clientCert' | 'clientKey';

/** PEM texts of a CA, a pair that serves loopback, and a client's pair. */
export type Certificates = Record<Part, string> & {
  files: Record<Part, string>;
  /** The CA as a webhook's `caBundle` takes it. */
  caBundle: string;
};

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR = 3_600_000;

export async function makeCertificates(clientName = 'test-client', serverName = 'localhost'): Promise<Certificates> {
  // Loaded here, since nearly every test file imports this module and few need it.
  await import('reflect-metadata');
  const x509 = await import('@peculiar/x509');
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign']);
  const common = {
    notBefore: new Date(Date.now() - HOUR),
    notAfter: new Date(Date.now() + 24 * HOUR),
    signingAlgorithm: ALGORITHM,
  };
  const keys = await newKeys();
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: `CN=test-ca-${webcrypto.randomUUID()}`,
    keys,
    extensions: [new x509.BasicConstraintsExtension(true, undefined, true)],
  });
  const issue = async (name: string, extensions: Extension[]): Promise<[string, string]> => {
    const { publicKey, privateKey } = await newKeys();
    const subject = { subject: `CN=${name}`, issuer: ca.subject, publicKey, signingKey: keys.privateKey, extensions };
    const certificate = await x509.X509CertificateGenerator.create({ ...common, ...subject });
    return [`${certificate.toString()}\n`, String(KeyObject.from(privateKey).export({ type: 'pkcs8', format: 'pem' }))];
  };
  const [cert, key] = await issue('localhost', [
    new x509.SubjectAlternativeNameExtension([
      { type: 'dns', value: serverName },
      { type: 'ip', value: '127.0.0.1' },
    ]),
  ]);
  const [clientCert, clientKey] = await issue(clientName, [
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
  ]);

  const texts = { ca: `${ca.toString()}\n`, cert, key, clientCert, clientKey };
  const folder = scratch(texts);
  const files = Object.fromEntries(Object.keys(texts).map((part) => [part, join(folder, part)]));
  return { ...texts, files: files as Record<Part, string>, caBundle: btoa(texts.ca) };
}
