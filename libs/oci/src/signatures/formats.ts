// cosign's two formats, read into one shape. Nothing here is trusted yet.
import { bundleFromJSON, type Bundle } from '@sigstore/bundle';
import { dsse } from '@sigstore/core';
import { toSignedEntity, type SignedEntity } from '@sigstore/verify';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { createHash, X509Certificate } from 'node:crypto';
import { at, objectIn, objectsAt, textAt } from '../documents.ts';
import { certificatesIn } from './certificates.ts';

/** The predicate type of a plain signature in the bundle format. */
export const SIGNATURE_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';

export interface Signature {
  entity: SignedEntity;
  /** The bytes that were signed. */
  signed: Buffer;
  /** The signer's certificate and then its issuers, if it came with any. */
  certificates: X509Certificate[];
  /** What the signed bytes say: each digest, with the signer's annotations. */
  subjects: { digest: string; annotations: Json | undefined }[];
  predicateType: string | undefined;
  statement?: JsonObject;
}

export function fromBundle(blob: Buffer): Signature {
  const bundle = bundleFromJSON(JSON.parse(blob.toString()));
  const { content } = bundle.verificationMaterial;
  const raw =
    content.$case === 'certificate'
      ? [content.certificate]
      : content.$case === 'x509CertificateChain'
        ? content.x509CertificateChain.certificates
        : [];
  return fromEnvelope(
    bundle,
    raw.map(({ rawBytes }) => new X509Certificate(rawBytes)),
  );
}

function fromEnvelope(bundle: Bundle, certificates: X509Certificate[]): Signature {
  if (bundle.content.$case !== 'dsseEnvelope') throw new Error('it holds no envelope');
  const { payloadType, payload } = bundle.content.dsseEnvelope;
  const statement = objectIn(payload);
  if (payloadType !== 'application/vnd.in-toto+json' || !statement) throw new Error('it holds no in-toto statement');
  const subjects = objectsAt(statement, 'subject').flatMap(({ digest, annotations }) =>
    Object.entries(isJsonObject(digest) ? digest : {}).map(([hash, hex]) => ({
      digest: `${hash}:${hex}`,
      annotations,
    })),
  );
  const signed = dsse.preAuthEncoding(payloadType, payload);
  const predicateType = textAt(statement, 'predicateType');
  return { entity: toSignedEntity(bundle), signed, certificates, subjects, predicateType, statement };
}

/** A layer of the `.sig` tag. */
export function fromSignatureLayer(layer: JsonObject, payload: Buffer): Signature {
  const messageSignature = {
    messageDigest: { algorithm: 'SHA2_256', digest: createHash('sha256').update(payload).digest('base64') },
    signature: textAt(layer, 'annotations', 'dev.cosignproject.cosign/signature'),
  };
  const claims = objectIn(payload);
  const digest = textAt(claims, 'critical', 'image', 'docker-manifest-digest');
  if (!digest) throw new Error('its payload names no image');
  return {
    entity: toSignedEntity(asBundle(layer, { messageSignature }), payload),
    signed: payload,
    certificates: certificatesOf(layer),
    subjects: [{ digest, annotations: at(claims, 'optional') }],
    predicateType: SIGNATURE_PREDICATE,
  };
}

/** A layer of the `.att` tag. */
export function fromAttestationLayer(layer: JsonObject, envelope: Buffer): Signature {
  return fromEnvelope(asBundle(layer, { dsseEnvelope: objectIn(envelope) }), certificatesOf(layer));
}

const annotation = (layer: JsonObject, name: string): string =>
  textAt(layer, 'annotations', `dev.sigstore.cosign/${name}`) ?? '';

function certificatesOf(layer: JsonObject): X509Certificate[] {
  const leaf = annotation(layer, 'certificate');
  return leaf ? certificatesIn(`${leaf}\n${annotation(layer, 'chain')}`) : [];
}

/** The tag format keeps in a layer's annotations what the first version of the bundle format has in fields. */
function asBundle(layer: JsonObject, content: object): Bundle {
  const receipt = objectIn(annotation(layer, 'bundle'));
  const signedTimestamp = textAt(objectIn(annotation(layer, 'rfc3161timestamp')), 'SignedRFC3161Timestamp');
  return bundleFromJSON({
    mediaType: 'application/vnd.dev.sigstore.bundle+json;version=0.1',
    verificationMaterial: {
      publicKey: { hint: '' },
      tlogEntries: receipt ? [logEntry(receipt)] : [],
      timestampVerificationData: { rfc3161Timestamps: signedTimestamp ? [{ signedTimestamp }] : [] },
    },
    ...content,
  });
}

function logEntry(receipt: JsonObject): object {
  const canonicalizedBody = textAt(receipt, 'Payload', 'body') ?? '';
  const body = objectIn(Buffer.from(canonicalizedBody, 'base64'));
  return {
    canonicalizedBody,
    kindVersion: { kind: textAt(body, 'kind'), version: textAt(body, 'apiVersion') },
    logIndex: String(at(receipt, 'Payload', 'logIndex')),
    integratedTime: String(at(receipt, 'Payload', 'integratedTime')),
    logId: { keyId: Buffer.from(textAt(receipt, 'Payload', 'logID') ?? '', 'hex').toString('base64') },
    inclusionPromise: { signedEntryTimestamp: textAt(receipt, 'SignedEntryTimestamp') },
  };
}
