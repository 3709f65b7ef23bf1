// From Kyverno's attestors and attestations to the questions that the dispatcher takes.
import type { Signer, SignerIdentity } from '@usher/api';
import type { Path } from '@usher/manifests';
import type { Attestor, TextOrExpression } from './types.ts';

/** The short names that cosign's `--type` takes. */
const PREDICATE_TYPES = new Map([
  ['custom', 'https://cosign.sigstore.dev/attestation/v1'],
  ['cyclonedx', 'https://cyclonedx.org/bom'],
  ['link', 'https://in-toto.io/Link/v1'],
  ['openvex', 'https://openvex.dev/ns'],
  ['slsaprovenance', 'https://slsa.dev/provenance/v0.2'],
  ['slsaprovenance02', 'https://slsa.dev/provenance/v0.2'],
  ['slsaprovenance1', 'https://slsa.dev/provenance/v1'],
  ['spdx', 'https://spdx.dev/Document'],
  ['spdxjson', 'https://spdx.dev/Document'],
  ['vuln', 'https://cosign.sigstore.dev/attestation/vuln/v1'],
]);

export const predicateTypeOf = (written: string): string => PREDICATE_TYPES.get(written) ?? written;

const given = <T extends object>(fields: T): T =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;

/** `evaluate` gives the text of the expression at a path under `cosign`. An empty one stays, and so trusts nobody. */
export function signerOf({ name, cosign = {} }: Attestor, evaluate: (path: Path) => string): Signer {
  const { key, keyless, certificate, ctlog, source, annotations, trustedRoot } = cosign;
  const textOf = (field: TextOrExpression | undefined, ...path: Path): string | undefined =>
    field?.expression ? evaluate([...path, 'expression']) : field?.value;
  const identities = keyless?.identities?.map((identity, index) =>
    given<SignerIdentity>({
      issuer: identity.issuer,
      issuerPattern: identity.issuerRegExp,
      subject: identity.subjectExpression
        ? evaluate(['keyless', 'identities', index, 'subjectExpression'])
        : identity.subject,
      subjectPattern: identity.subjectRegExp,
    }),
  );
  return given<Signer>({
    name,
    key: textOf(key && { ...key, value: key.data }, 'key'),
    hash: key?.hashAlgorithm as Signer['hash'],
    certificate: textOf(certificate?.cert, 'certificate', 'cert'),
    roots: keyless?.roots ?? textOf(certificate?.certChain, 'certificate', 'certChain'),
    identities,
    annotations,
    trustedRoot: textOf(trustedRoot, 'trustedRoot'),
    logKey: ctlog?.rekorPubKey,
    certificateLogKey: ctlog?.ctLogPubKey,
    timestampChain: ctlog?.tsaCertChain,
    ignoreLog: ctlog?.insecureIgnoreTlog,
    ignoreCertificateLog: ctlog?.insecureIgnoreSCT,
    repository: source?.repository,
    tagPrefix: source?.tagPrefix,
  });
}
