import { TrustedRoot } from '@sigstore/protobuf-specs';
import { toTrustMaterial, type TrustMaterial } from '@sigstore/verify';
import type { Signer } from '@usher/api';
import { messageOf } from '@usher/basics';
import { createHash, createPublicKey, type KeyObject, type X509Certificate } from 'node:crypto';
import { Refusal } from '../errors.ts';
import { certificatesIn, forSigstore, identityCheck } from './certificates.ts';

/** A Signer, parsed. */
export interface Trust {
  signer: Signer;
  material: TrustMaterial;
  /** Undefined when each signature brings its own certificate. */
  key: KeyObject | undefined;
  /** The one that the policy gives, if its chain is to be checked. */
  certificate: X509Certificate | undefined;
  checkIdentity: ((certificate: X509Certificate) => void) | undefined;
}

const ALWAYS = { start: new Date(0), end: new Date(8.64e15) };

export function parseTrustedRoot(text: string): TrustMaterial {
  const root = TrustedRoot.fromJSON(JSON.parse(text));
  if (!root.mediaType.startsWith('application/vnd.dev.sigstore.trustedroot')) {
    throw new Error("its mediaType is not that of Sigstore's trusted_root.json");
  }
  return toTrustMaterial(root);
}

/** `defaultRoot` is the text of the operator's trusted root. Throws a Refusal if no signature could ever pass. */
export function prepareTrust(signer: Signer, defaultRoot: string | undefined): Trust {
  const root = usable('trusted root', signer.trustedRoot ?? defaultRoot, parseTrustedRoot);
  const material: TrustMaterial = {
    ...toTrustMaterial(TrustedRoot.fromJSON({})),
    ...root,
    ...usable('certificate chain', signer.roots, (pem) => ({ certificateAuthorities: authority(pem) })),
    ...usable('timestamp chain', signer.timestampChain, (pem) => ({ timestampAuthorities: authority(pem) })),
    ...usable("log's key", signer.logKey, (pem) => ({ tlogs: log(pem) })),
    ...usable("certificate log's key", signer.certificateLogKey, (pem) => ({ ctlogs: log(pem) })),
  };
  const certificate = usable('certificate', signer.certificate, (pem) => certificatesIn(pem)[0]);
  const key = usable('public key', signer.key, publicKey) ?? certificate?.publicKey;
  const checkIdentity = usable('identity', signer.identities, identityCheck);

  // Anybody can get a certificate from a public authority.
  if (!key && !signer.roots && !signer.identities?.length) throw new Refusal('no key and no identity is trusted');
  if (!key && material.certificateAuthorities.length === 0) {
    throw new Refusal('keyless signatures need a trusted root: give one with --sigstore-trusted-root');
  }
  if (!signer.ignoreLog && material.tlogs.length === 0) {
    throw new Refusal(
      'no transparency log is trusted: give a trusted root with --sigstore-trusted-root, or have the policy ignore the log',
    );
  }
  return { signer, material, key, certificate: signer.roots ? certificate : undefined, checkIdentity };
}

function usable<Given, Parsed>(
  what: string,
  given: Given | undefined,
  parse: (given: Given) => Parsed,
): Parsed | undefined {
  try {
    return given === undefined ? undefined : parse(given);
  } catch (error) {
    throw new Refusal(`the ${what} cannot be used: ${messageOf(error)}`);
  }
}

/** Takes the base64 between the markers however YAML has indented or folded it. */
function publicKey(pem: string): KeyObject {
  const [, rsa, base64] = /-----BEGIN (RSA )?PUBLIC KEY-----([^-]*)-----END /.exec(pem) ?? [];
  if (!base64) throw new Error('it holds no public key in PEM');
  return createPublicKey({ key: Buffer.from(base64, 'base64'), format: 'der', type: rsa ? 'pkcs1' : 'spki' });
}

function authority(pem: string): TrustMaterial['certificateAuthorities'] {
  return [{ certChain: certificatesIn(pem).map(forSigstore), validFor: ALWAYS }];
}

function log(pem: string): TrustMaterial['tlogs'] {
  const key = publicKey(pem);
  const logID = createHash('sha256')
    .update(key.export({ type: 'spki', format: 'der' }))
    .digest();
  return [{ logID, baseURL: '', publicKey: key, validFor: ALWAYS }];
}
