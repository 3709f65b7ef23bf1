// A Sigstore of the tests' own: a certificate authority, its certificate log and a transparency log, with no server.
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { X509Certificate as Parsed } from '@sigstore/core';
import { createHash, generateKeyPairSync, KeyObject, sign, webcrypto } from 'node:crypto';

export interface SigningKey {
  privateKey: KeyObject;
  /** PEM. */
  publicKey: string;
  certificate?: string;
}

export interface CertificateOptions {
  subject?: string;
  issuer?: string;
  githubRepository?: string;
  logged?: boolean;
  /** The default is code signing. */
  usage?: string;
}

export interface Sigstore {
  /** The text of its `trusted_root.json`. */
  trustedRoot: string;
  root: string;
  logKey: string;
  /** A certificate that was valid for ten minutes, an hour ago. */
  issue(options?: CertificateOptions): Promise<SigningKey>;
  /** An entry of the transparency log, as a bundle holds it. The default time is one at which certificates are valid. */
  log(body: { kind: string; apiVersion: string; spec: object }, time?: number): LogEntry;
}

export interface LogEntry {
  logIndex: string;
  logId: { keyId: string };
  integratedTime: string;
  canonicalizedBody: string;
  inclusionPromise: { signedEntryTimestamp: string };
  [more: string]: unknown;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const MINUTE = 60_000;

export const sha256 = (...parts: (Uint8Array | string)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
const newKeys = (): Promise<webcrypto.CryptoKeyPair> => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign']);
const pemOf = (key: KeyObject): string => String(key.export({ type: 'spki', format: 'pem' }));
const uint = (bytes: number, value: number): Buffer => Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex');
const sized = (bytes: number, ...parts: Buffer[]): Buffer => {
  const content = Buffer.concat(parts);
  return Buffer.concat([uint(bytes, content.length), content]);
};

export function makeSigningKey(type: 'ec' | 'rsa' | 'ed25519' = 'ec', namedCurve = 'P-256'): SigningKey {
  const { privateKey, publicKey } = generateKeyPairSync(type as 'ec', { namedCurve, modulusLength: 2048 } as never);
  return { privateKey: privateKey as never, publicKey: pemOf(publicKey as never) };
}

function makeLog(baseUrl: string, start: string): { key: KeyObject; pem: string; id: Buffer; described: object } {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const der = publicKey.export({ type: 'spki', format: 'der' });
  const described = {
    baseUrl,
    hashAlgorithm: 'SHA2_256',
    publicKey: { rawBytes: der.toString('base64'), keyDetails: 'PKIX_ECDSA_P256_SHA_256', validFor: { start } },
    logId: { keyId: sha256(der).toString('base64') },
  };
  return { key: privateKey, pem: pemOf(publicKey), id: sha256(der), described };
}

export async function makeSigstore(): Promise<Sigstore> {
  const issued = Date.now() - 60 * MINUTE;
  const start = new Date(issued - 60 * MINUTE);
  const [rekor, certificateLog] = ['rekor', 'ctfe'].map((name) =>
    makeLog(`https://${name}.invalid`, start.toISOString()),
  ) as [ReturnType<typeof makeLog>, ReturnType<typeof makeLog>];
  const keys = await newKeys();
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=test-fulcio',
    notBefore: start,
    notAfter: new Date(Date.now() + 600 * MINUTE),
    signingAlgorithm: ALGORITHM,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });

  /** RFC 6962's promise of the certificate log, over the certificate without it. */
  function certificateTimestamp(precertificate: x509.X509Certificate): x509.Extension {
    const tbs = Parsed.parse(precertificate.toString()).tbsCertificate.toDER();
    const issuerKey = sha256(new Uint8Array(root.publicKey.rawData));
    const signed = Buffer.concat([uint(2, 0), uint(8, issued), uint(2, 1), issuerKey, sized(3, tbs), uint(2, 0)]);
    const signature = sized(2, sign('sha256', signed, certificateLog.key));
    const list = sized(2, sized(2, uint(1, 0), certificateLog.id, uint(8, issued), uint(4, 0x0403), signature));
    return new x509.Extension('1.3.6.1.4.1.11129.2.4.2', false, Buffer.concat([uint(1, 4), sized(1, list)]));
  }

  return {
    root: root.toString(),
    logKey: rekor.pem,
    trustedRoot: JSON.stringify({
      mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1',
      tlogs: [rekor.described],
      ctlogs: [certificateLog.described],
      certificateAuthorities: [
        { certChain: { certificates: [{ rawBytes: root.toString('base64') }] }, validFor: { start } },
      ],
    }),
    async issue({ subject = 'ci@example.com', issuer = 'https://login.example.com', logged = true, ...more } = {}) {
      const { publicKey, privateKey } = await newKeys();
      const extensions = [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([more.usage ?? x509.ExtendedKeyUsage.codeSigning]),
        new x509.SubjectAlternativeNameExtension([{ type: subject.includes('://') ? 'url' : 'email', value: subject }]),
        new x509.Extension('1.3.6.1.4.1.57264.1.1', false, Buffer.from(issuer)),
        new x509.Extension('1.3.6.1.4.1.57264.1.5', false, Buffer.from(more.githubRepository ?? '-')),
      ];
      const create = (...last: x509.Extension[]): Promise<x509.X509Certificate> =>
        x509.X509CertificateGenerator.create({
          serialNumber: '01',
          issuer: root.subject,
          notBefore: new Date(issued),
          notAfter: new Date(issued + 10 * MINUTE),
          signingAlgorithm: ALGORITHM,
          signingKey: keys.privateKey,
          publicKey,
          extensions: [...extensions, ...last],
        });
      const certificate = logged ? await create(certificateTimestamp(await create())) : await create();
      return {
        privateKey: KeyObject.from(privateKey),
        publicKey: pemOf(KeyObject.from(publicKey)),
        certificate: `${certificate.toString()}\n`,
      };
    },
    log({ apiVersion, kind, spec }, time = issued + MINUTE) {
      const text = JSON.stringify({ apiVersion, kind, spec });
      const [body, integratedTime] = [btoa(text), Math.floor(time / 1000)];
      const promise = JSON.stringify({ body, integratedTime, logID: rekor.id.toString('hex'), logIndex: 0 });
      // A tree of one leaf.
      const rootHash = sha256(uint(1, 0), text).toString('base64');
      const note = `rekor.invalid - 1\n1\n${rootHash}\n`;
      const witness = Buffer.concat([rekor.id.subarray(0, 4), sign('sha256', Buffer.from(note), rekor.key)]);
      const checkpoint = { envelope: `${note}\n— rekor.invalid ${witness.toString('base64')}\n` };
      return {
        logIndex: '0',
        logId: { keyId: rekor.id.toString('base64') },
        kindVersion: { kind, version: apiVersion },
        integratedTime: String(integratedTime),
        canonicalizedBody: body,
        inclusionPromise: { signedEntryTimestamp: sign('sha256', Buffer.from(promise), rekor.key).toString('base64') },
        inclusionProof: { logIndex: '0', rootHash, treeSize: '1', hashes: [], checkpoint },
      };
    },
  };
}
