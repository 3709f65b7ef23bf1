import { parseTimestamp, Timestamp } from '@usher/cel';
import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';

/** Rust and Go send `data` as a list of bytes. Node tells PEM from DER by itself. */
interface Encoded {
  data: number[];
}

interface Question {
  cert: Encoded;
  /** Intermediates, then the root. Absent means Mozilla's roots. */
  cert_chain?: Encoded[] | null;
  /** Despite its name, the instant at which the certificate must be valid. */
  not_after?: string | null;
}

// Policies show these to users and match on them, so they are Kubewarden's.
const EXPIRED = 'Certificate is being used after its expiration date';
const NOT_YET_VALID = 'Certificate is being used before its validity date';
const UNTRUSTED = 'Certificate is not trusted by the provided cert chain';

let publicRoots: X509Certificate[] | undefined;

/** `crypto/v1/is_certificate_trusted`. As in Kubewarden, any key usage passes, and the root's dates are not read. */
export function checkCertificate({ cert, cert_chain: chain, not_after: at }: Question): {
  trusted: boolean;
  reason: string;
} {
  const time = at ? millisecondsOf(at) : Date.now();
  const intermediates = (chain ?? []).map(decode);
  const roots = chain
    ? intermediates.splice(-1)
    : (publicRoots ??= rootCertificates.map((pem) => new X509Certificate(pem)));
  const reason = objection(decode(cert), intermediates, roots, time);
  return { trusted: reason === undefined, reason: reason ?? '' };
}

function millisecondsOf(text: string): number {
  const time = parseTimestamp(text);
  if (!(time instanceof Timestamp)) throw new Error('the time is not in the form of RFC 3339');
  return Number(time.nanos / 1_000_000n);
}

function decode(certificate: Encoded | undefined): X509Certificate {
  try {
    return new X509Certificate(Uint8Array.from(Array.isArray(certificate?.data) ? certificate.data : []));
  } catch {
    throw new Error('the certificate is neither valid PEM nor valid DER');
  }
}

function objection(
  leaf: X509Certificate,
  intermediates: X509Certificate[],
  roots: X509Certificate[],
  time: number,
): string | undefined {
  const unused = new Set(intermediates);
  const path: X509Certificate[] = [];
  for (let current: X509Certificate | undefined = leaf; current;) {
    if (time > Date.parse(current.validTo)) return EXPIRED;
    if (time < Date.parse(current.validFrom)) return NOT_YET_VALID;
    const subject: X509Certificate = current;
    const issued = (issuer: X509Certificate): boolean =>
      subject.checkIssued(issuer) && subject.verify(issuer.publicKey);
    const root = roots.find(issued);
    if (root) return constraintsObjection(path, root);
    current = [...unused].find((issuer) => issuer.ca && issued(issuer));
    if (current && unused.delete(current)) path.push(current);
  }
  return UNTRUSTED;
}

/** `issuers` begins with the leaf's. Node reads neither extension, so they are found by their DER. */
function constraintsObjection(issuers: X509Certificate[], root: X509Certificate): string | undefined {
  if ([...issuers, root].some(({ raw }) => raw.includes(Buffer.from('0603551d1e', 'hex')))) {
    return 'Certificate not trusted: its chain has name constraints, which Usher does not evaluate';
  }
  const tooDeep = issuers.some(({ raw }, below) => {
    const pathLength = /0603551d13(?:0101ff)?040830060101ff0201(..)/.exec(raw.toString('hex'))?.[1];
    return pathLength !== undefined && below > parseInt(pathLength, 16);
  });
  return tooDeep ? 'Certificate not trusted: its chain is longer than an issuer allows' : undefined;
}
