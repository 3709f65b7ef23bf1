// Signs as cosign does, without it: for tests that need only Node, and for keyless signatures.
import { sign, X509Certificate } from 'node:crypto';
import type { Image, SignatureFormat } from './registry.ts';
import { sha256, type LogEntry, type SigningKey, type Sigstore } from './sigstore.ts';

export interface SignOptions {
  format?: SignatureFormat;
  annotations?: Record<string, string>;
  /** Makes it an attestation, which is always a bundle. */
  predicateType?: string;
  predicate?: object;
  /** The digest that is signed, if not the image's. */
  digest?: string;
  log?: Sigstore['log'];
  /** The PEM that the log's entry names, if not the signer's. */
  loggedAs?: string;
  /** PEM that is sent along as the certificate's chain, in the tag format. */
  chain?: string;
}

const BUNDLE = 'application/vnd.dev.sigstore.bundle.v0.3+json';

const signatureOf = (text: string, { privateKey }: SigningKey): string =>
  sign(privateKey.asymmetricKeyType === 'ed25519' ? null : 'sha256', Buffer.from(text), privateKey).toString('base64');
const hashOf = (text: string): object => ({ algorithm: 'sha256', value: sha256(text).toString('hex') });

/** The bundle format needs a registry with the referrers API. The tag format replaces what the tag held. */
export function signImage(image: Image, key: SigningKey, options: SignOptions = {}): Promise<void> {
  const full = { digest: image.digest, loggedAs: key.certificate ?? key.publicKey, ...options };
  return (options.format === 'tag' ? signTagged : signBundled)(image, key, full);
}

type Options = SignOptions & { digest: string; loggedAs: string };

async function signTagged({ registry, repository, ...image }: Image, key: SigningKey, options: Options): Promise<void> {
  const payload = JSON.stringify({
    critical: {
      identity: { 'docker-reference': `${registry.host}/${repository}` },
      image: { 'docker-manifest-digest': options.digest },
      type: 'cosign container image signature',
    },
    optional: options.annotations ?? null,
  });
  const signature = signatureOf(payload, key);
  const publicKey = { content: btoa(options.loggedAs) };
  const spec = { data: { hash: hashOf(payload) }, signature: { content: signature, publicKey } };
  const entry = options.log?.({ kind: 'hashedrekord', apiVersion: '0.0.1', spec });
  const annotations = {
    'dev.cosignproject.cosign/signature': signature,
    'dev.sigstore.cosign/certificate': key.certificate,
    'dev.sigstore.cosign/chain': options.chain,
    'dev.sigstore.cosign/bundle': entry && JSON.stringify(receiptOf(entry)),
  };
  const layer = await registry.putBlob(repository, 'application/vnd.dev.cosign.simplesigning.v1+json', payload);
  const config = await registry.putBlob(repository, 'application/vnd.oci.image.config.v1+json', '{}');
  const tag = `${image.digest.replace(':', '-')}.sig`;
  await registry.putManifest(repository, { config, layers: [{ ...layer, annotations }] }, tag);
}

function receiptOf(entry: LogEntry): object {
  return {
    SignedEntryTimestamp: entry.inclusionPromise.signedEntryTimestamp,
    Payload: {
      body: entry.canonicalizedBody,
      integratedTime: Number(entry.integratedTime),
      logIndex: Number(entry.logIndex),
      logID: Buffer.from(entry.logId.keyId, 'base64').toString('hex'),
    },
  };
}

async function signBundled(image: Image, key: SigningKey, options: Options): Promise<void> {
  const { registry, repository, mediaType, digest, size } = image;
  const { annotations, predicateType = 'https://sigstore.dev/cosign/sign/v1', predicate = {} } = options;
  const subject = [{ digest: { sha256: options.digest.slice('sha256:'.length) }, annotations }];
  const payload = JSON.stringify({ _type: 'https://in-toto.io/Statement/v1', subject, predicateType, predicate });
  const payloadType = 'application/vnd.in-toto+json';
  const sig = signatureOf(`DSSEv1 ${payloadType.length} ${payloadType} ${payload.length} ${payload}`, key);
  const dsseEnvelope = { payload: btoa(payload), payloadType, signatures: [{ sig }] };
  const spec = {
    envelopeHash: hashOf(JSON.stringify(dsseEnvelope)),
    payloadHash: hashOf(payload),
    signatures: [{ signature: sig, verifier: btoa(options.loggedAs) }],
  };
  const verificationMaterial = {
    ...(key.certificate
      ? { certificate: { rawBytes: new X509Certificate(key.certificate).raw.toString('base64') } }
      : { publicKey: { hint: 'test' } }),
    tlogEntries: options.log ? [options.log({ kind: 'dsse', apiVersion: '0.0.1', spec })] : [],
  };
  const bundle = JSON.stringify({ mediaType: BUNDLE, verificationMaterial, dsseEnvelope });
  await registry.putManifest(repository, {
    artifactType: BUNDLE,
    config: await registry.putBlob(repository, 'application/vnd.oci.empty.v1+json', '{}'),
    layers: [await registry.putBlob(repository, BUNDLE, bundle)],
    subject: { mediaType, digest, size },
  });
}
