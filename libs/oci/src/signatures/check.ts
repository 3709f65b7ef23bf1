import { crypto } from '@sigstore/core';
import { Verifier, type SignedEntity } from '@sigstore/verify';
import { messageOf } from '@usher/basics';
import { createPublicKey, X509Certificate, type KeyObject } from 'node:crypto';
import { at, objectIn, textAt } from '../documents.ts';
import { checkIssued } from './certificates.ts';
import type { Signature } from './formats.ts';
import type { Trust } from './trust.ts';

const CURVE_HASHES = new Map([
  ['secp384r1', 'sha384'],
  ['secp521r1', 'sha512'],
]);

/** Throws the first reason why `signature` is not the trusted signer's word about `digest`. */
export function checkSignature(signature: Signature, digest: string, trust: Trust): void {
  const [own, ...issuers] = signature.certificates;
  const key = trust.key ?? own?.publicKey;
  if (!key) throw new Error('it is signed by a key, and has no certificate');
  if (!isSignedBy(signature, key, trust)) {
    throw new Error(trust.key ? 'it is signed by another key' : 'its signature does not fit its certificate');
  }

  const times = witnessedTimes(signature, key, trust);
  const certificate = trust.key ? trust.certificate : own;
  if (certificate) {
    const needsLog = !trust.signer.ignoreCertificateLog;
    checkIssued([certificate, ...issuers], times.length > 0 ? times : [new Date()], trust.material, needsLog);
    trust.checkIdentity?.(certificate);
  }

  const subject = signature.subjects.find((each) => each.digest === digest);
  if (!subject) throw new Error(`it is for another image, ${signature.subjects[0]?.digest ?? 'or none'}`);
  for (const [name, value] of Object.entries(trust.signer.annotations ?? {})) {
    if (at(subject.annotations, name) !== value) throw new Error(`it lacks the annotation ${name}=${value}`);
  }
}

/** cosign's tag format hashes with SHA-256 whatever the curve, and its bundles with the curve's own hash. */
function isSignedBy({ signed, entity }: Signature, key: KeyObject, { signer }: Trust): boolean {
  const ofCurve = CURVE_HASHES.get(key.asymmetricKeyDetails?.namedCurve ?? '') ?? [];
  const hashes = key.asymmetricKeyType === 'ed25519' ? [undefined] : [signer.hash ?? 'sha256', ofCurve].flat();
  return hashes.some((hash) => crypto.verify(signed, key, entity.signature.signature, hash));
}

/** Verifies the log's entries and the signed timestamps, and gives the times at which they saw the signature. */
function witnessedTimes(signature: Signature, key: KeyObject, trust: Trust): Date[] {
  const { signer, material } = trust;
  const { signature: content, tlogEntries: entries, timestamps: all } = signature.entity;
  const tlogEntries = signer.ignoreLog ? [] : entries;
  const timestamps = all.filter(({ $case }) =>
    $case === 'transparency-log' ? !signer.ignoreLog : material.timestampAuthorities.length > 0,
  );
  if (!signer.ignoreLog && tlogEntries.length === 0) throw new Error('it has no entry in a transparency log');
  if (signer.timestampChain && !timestamps.some(({ $case }) => $case === 'timestamp-authority')) {
    throw new Error('it has no signed timestamp');
  }

  // The Verifier asks whether the key was valid at each time that it has verified.
  const times: Date[] = [];
  const publicKey = (): { publicKey: KeyObject; validFor(time: Date): boolean } => ({
    publicKey: key,
    validFor: (time) => times.push(time) > 0,
  });
  // A log that is given by its key alone has no address, and goes by any name.
  const names = checkpointSigners(tlogEntries).join(' ');
  const tlogs = material.tlogs.map((log) => ({ ...log, baseURL: log.baseURL || names }));
  try {
    new Verifier({ ...material, tlogs, publicKey }, { tlogThreshold: 0, timestampThreshold: 0 }).verify({
      key: { $case: 'public-key', hint: '' },
      tlogEntries,
      timestamps,
      signature: {
        signature: content.signature,
        compareDigest: (digest) => content.compareDigest(digest),
        compareSignature: (other) => content.compareSignature(other),
        verifySignature: (by) => isSignedBy(signature, by, trust),
      },
    });
  } catch (error) {
    throw new Error(`its log entry or timestamp does not verify: ${messageOf(error)}`, { cause: error });
  }
  if (!tlogEntries.every(({ canonicalizedBody }) => loggedKey(canonicalizedBody)?.equals(key))) {
    throw new Error('its log entry names another key');
  }
  return times;
}

/** The library runs these names as regular expressions, so one that could backtrack must not reach it. */
function checkpointSigners(entries: SignedEntity['tlogEntries']): string[] {
  const notes = entries.map(({ inclusionProof }) => inclusionProof?.checkpoint?.envelope ?? '');
  const names = notes.flatMap((note) => note.match(/(?<=\u2014 )\S+/g) ?? []);
  if (names.some((name) => !/^[\w.:/@-]{1,255}$/.test(name))) throw new Error("its log's name is not valid");
  return names;
}

/** The library compares an entry's signature and hash, but not its key. Each kind of entry keeps that elsewhere. */
function loggedKey(body: Buffer): KeyObject | undefined {
  const spec = at(objectIn(body), 'spec');
  const pem =
    textAt(spec, 'signature', 'publicKey', 'content') ??
    textAt(spec, 'signatures', 0, 'verifier') ??
    textAt(spec, 'content', 'envelope', 'signatures', 0, 'publicKey');
  if (pem) return createPublicKey(Buffer.from(pem, 'base64'));
  const verifier =
    at(spec, 'hashedRekordV002', 'signature', 'verifier') ?? at(spec, 'dsseV002', 'signatures', 0, 'verifier');
  const [certificate, key] = ['x509Certificate', 'publicKey'].map((form) => textAt(verifier, form, 'rawBytes'));
  if (certificate) return new X509Certificate(Buffer.from(certificate, 'base64')).publicKey;
  return key ? createPublicKey({ key: Buffer.from(key, 'base64'), format: 'der', type: 'spki' }) : undefined;
}
