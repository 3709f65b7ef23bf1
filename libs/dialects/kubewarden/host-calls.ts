// Answers a guest's calls under `oci` and `net` from the review's look-ups.
import { LookupRefused, type OutsideLookups } from '@usher/admission';
import { parseImageName, type Signer } from '@usher/api';
import { getOwn, isJsonObject, parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
import type { HostCall, OutsideOperation } from './calls.ts';
import { byCertificate, byGithub, byKey, bySubject, byUrlPrefix } from './signers.ts';

/** Each takes a verification, and a module's settings list a handful. */
const MAX_SIGNERS = 32;

function malformed(what: string): never {
  throw new LookupRefused(`the host call is malformed: ${what}`);
}

const fieldOf = (object: Json, name: string): Json => (isJsonObject(object) ? (getOwn(object, name) ?? null) : null);

function textOf(value: Json, name: string): string {
  return typeof value === 'string' && value !== '' ? value : malformed(`${name} must be a string, and not empty`);
}

const textAt = (object: Json, name: string): string => textOf(fieldOf(object, name), name);

/** An empty list of signers would trust everything. */
function listAt(object: Json, name: string): Json[] {
  const list = fieldOf(object, name);
  if (Array.isArray(list) && list.length > 0 && list.length <= MAX_SIGNERS) return list;
  return malformed(`${name} must be a list of 1 to ${MAX_SIGNERS} items`);
}

/** Bytes travel as a list of numbers. */
function pemOf(bytes: Json): string {
  return Array.isArray(bytes) ? Buffer.from(bytes as number[]).toString() : malformed('a certificate must be bytes');
}

function signersOf(variant: Json, request: Json): Signer[] {
  const given = fieldOf(request, 'annotations') ?? {};
  if (!isJsonObject(given) || Object.values(given).some((value) => typeof value !== 'string'))
    malformed('annotations must map strings to strings');
  const annotations = given as Record<string, string>;
  switch (variant) {
    case 'SigstorePubKeyVerify':
      return listAt(request, 'pub_keys').map((key) => byKey(textOf(key, 'a key'), annotations));
    case 'SigstoreKeylessVerify':
      return listAt(request, 'keyless').map((each) =>
        bySubject(textAt(each, 'issuer'), textAt(each, 'subject'), annotations),
      );
    case 'SigstoreKeylessPrefixVerify':
      return listAt(request, 'keyless_prefix').map((each) =>
        byUrlPrefix(textAt(each, 'issuer'), textAt(each, 'url_prefix'), annotations),
      );
    case 'SigstoreGithubActionsVerify':
      return [
        byGithub(textAt(request, 'owner'), fieldOf(request, 'repo') ? textAt(request, 'repo') : undefined, annotations),
      ];
    case 'SigstoreCertificateVerify': {
      const chain = fieldOf(request, 'certificate_chain') ?? [];
      if (!Array.isArray(chain)) malformed('certificate_chain must be a list');
      const needsLog = fieldOf(request, 'require_rekor_bundle') !== false;
      return [
        byCertificate(pemOf(fieldOf(request, 'certificate')), chain.map(pemOf).join('\n'), needsLog, annotations),
      ];
    }
    default:
      return malformed(`${stringifyJson(variant).slice(0, 60)} is no kind of verification`);
  }
}

/** Every signer must have signed, and all the same digest, however the tag moves meanwhile. */
function verify(outside: OutsideLookups, variant: Json, request: Json): JsonObject {
  const name = textAt(request, 'image');
  const signers = signersOf(variant, request);
  const pinned = parseImageName(name)?.digest;
  const digest = pinned ?? outside({ topic: 'digest', image: name });
  const image = pinned ? name : `${name}@${digest}`;
  const questions = signers.map((signer) => ({ topic: 'signature', image, signer }) as const);
  for (const question of questions) outside.prefetch(question);
  for (const question of questions) {
    const verification = outside(question);
    if (!verification.verified) throw new LookupRefused(`Image verification failed: ${verification.cause}`);
  }
  return { is_trusted: true, digest };
}

const OPERATIONS: Record<OutsideOperation, (outside: OutsideLookups, payload: Json) => Json> = {
  'oci/v1/verify'(outside, payload) {
    const [variant = null, request = null] = (isJsonObject(payload) && Object.entries(payload)[0]) || [];
    return verify(outside, variant, request);
  },
  'oci/v2/verify': (outside, payload) => verify(outside, fieldOf(payload, 'type'), payload),
  'oci/v1/manifest_digest': (outside, image) => ({
    digest: outside({ topic: 'digest', image: textOf(image, 'the image') }),
  }),
  'oci/v1/oci_manifest': (outside, image) => outside({ topic: 'manifest', image: textOf(image, 'the image') }),
  'oci/v1/oci_manifest_config'(outside, image) {
    const { manifest, manifestDigest, config } = outside({ topic: 'image', image: textOf(image, 'the image') });
    return { manifest, digest: manifestDigest, config };
  },
  'net/v1/dns_lookup_host': (outside, host) => ({ ips: outside({ topic: 'dns', host: textOf(host, 'the host') }) }),
};

/** Gives JSON text. Throws as a look-up does, and LookupRefused for whatever is the call's own fault. */
export function answerHostCall(outside: OutsideLookups, { operation, payload }: HostCall): string {
  let parsed: Json;
  try {
    parsed = parseJson(payload);
  } catch {
    malformed('its payload is not JSON');
  }
  return stringifyJson(OPERATIONS[operation](outside, parsed));
}
