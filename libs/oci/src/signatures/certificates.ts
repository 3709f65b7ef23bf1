import { X509Certificate as SigstoreCertificate } from '@sigstore/core';
import type { TrustMaterial } from '@sigstore/verify';
// The package's Verifier cannot waive a certificate's log, nor check one at the present time. Its parts can.
import { verifyCertificateChain } from '@sigstore/verify/dist/key/certificate.js';
import { verifySCTs } from '@sigstore/verify/dist/key/sct.js';
import type { SignerIdentity } from '@usher/api';
import { pemBlocks } from '@usher/basics';
import { X509Certificate } from 'node:crypto';
import { RE2JS } from 're2js';

const MAX_CHAIN = 12;
const CODE_SIGNING = '1.3.6.1.5.5.7.3.3';

/** Fulcio's extensions. The second of each pair holds a DER string, and replaces the first. */
const ISSUER = ['1.3.6.1.4.1.57264.1.1', '1.3.6.1.4.1.57264.1.8'] as const;
const REPOSITORY = ['1.3.6.1.4.1.57264.1.5', '1.3.6.1.4.1.57264.1.12'] as const;

export function certificatesIn(pem: string): X509Certificate[] {
  const blocks = pemBlocks(pem, 'CERTIFICATE');
  if (blocks.length === 0) throw new Error('it holds no certificate in PEM');
  if (blocks.length > MAX_CHAIN) throw new Error(`it holds more than ${MAX_CHAIN} certificates`);
  return blocks.map((block) => new X509Certificate(Buffer.from(block.split('-----')[2] ?? '', 'base64')));
}

export const forSigstore = ({ raw }: X509Certificate): SigstoreCertificate =>
  SigstoreCertificate.parse(Buffer.from(raw));

/** Throws unless an authority of `material` has issued the first certificate, and it was valid at all `times`. */
export function checkIssued(
  [certificate, ...offered]: [X509Certificate, ...X509Certificate[]],
  times: Date[],
  material: TrustMaterial,
  needsLog: boolean,
): void {
  const leaf = forSigstore(certificate);
  const authorities = material.certificateAuthorities.map((authority) => ({
    ...authority,
    certChain: extended(authority.certChain, offered.slice(0, MAX_CHAIN).map(forSigstore)),
  }));
  for (const time of times) {
    if (!leaf.validForDate(time)) throw new Error(`its certificate was not valid at ${time.toISOString()}`);
    let issuer: SigstoreCertificate | undefined;
    try {
      issuer = verifyCertificateChain(time, leaf, authorities)[1];
    } catch {
      throw new Error('its certificate is not from a trusted authority');
    }
    if (needsLog && (!issuer || verifySCTs(leaf, issuer, material.ctlogs).length === 0)) {
      throw new Error('its certificate has no timestamp of a certificate log');
    }
  }
  // Node's `keyUsage` is the extended one. A certificate without it may do anything.
  if (certificate.keyUsage && !certificate.keyUsage.includes(CODE_SIGNING)) {
    throw new Error('its certificate is not for signing code');
  }
}

/** The library trusts whatever is in a chain, so one that came with a signature joins only below a trusted one. */
function extended(trusted: SigstoreCertificate[], offered: SigstoreCertificate[]): SigstoreCertificate[] {
  const chain = [...trusted];
  for (const each of offered.toReversed()) {
    if (each.isCA && chain.some((issuer) => issuer.isCA && each.verify(issuer))) chain.push(each);
  }
  return chain;
}

/** Gives a check that throws unless a certificate names one of `identities`. */
export function identityCheck(identities: SignerIdentity[]): (certificate: X509Certificate) => void {
  const tests = identities.map((identity) => {
    const [issuers, subjects] = [identity.issuerPattern, identity.subjectPattern].map((pattern) =>
      pattern === undefined ? undefined : RE2JS.compile(pattern),
    );
    const { issuer, subject, subjectPrefix, githubRepository } = identity;
    if (!(issuer ?? issuers) || !(subject ?? subjects ?? subjectPrefix ?? githubRepository)) {
      throw new Error('an identity needs both an issuer and a subject');
    }
    return (found: { issuer: string; subject: string; repository: string }): boolean =>
      (issuer === undefined || issuer === found.issuer) &&
      (subject === undefined || subject === found.subject) &&
      (subjectPrefix === undefined || found.subject.startsWith(subjectPrefix)) &&
      (githubRepository === undefined || `${found.repository}/`.startsWith(`${githubRepository}/`)) &&
      (!issuers || issuers.matcher(found.issuer).find()) &&
      (!subjects || subjects.matcher(found.subject).find());
  });
  return (certificate) => {
    const leaf = forSigstore(certificate);
    const found = {
      issuer: extension(leaf, ISSUER),
      subject: leaf.subjectAltName ?? '',
      repository: extension(leaf, REPOSITORY).replace('https://github.com/', ''),
    };
    if (!tests.some((test) => test(found))) {
      throw new Error(`it is signed by another identity, ${found.subject} of ${found.issuer}`);
    }
  };
}

function extension(leaf: SigstoreCertificate, [raw, encoded]: readonly [string, string]): string {
  return (leaf.extension(encoded)?.valueObj.subs[0]?.value ?? leaf.extension(raw)?.value)?.toString() ?? '';
}
