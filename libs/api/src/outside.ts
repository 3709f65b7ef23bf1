// What a policy can ask of the world outside the cluster. All of it is JSON, since it crosses the bus.
import type { Json, JsonObject } from '@usher/json';

/** Whom a keyless certificate must name. Every field that is given must hold. Patterns are RE2's, unanchored. */
export interface SignerIdentity {
  issuer?: string;
  issuerPattern?: string;
  subject?: string;
  subjectPattern?: string;
  subjectPrefix?: string;
  /** `OWNER` or `OWNER/REPOSITORY`, of the GitHub workflow that signed. */
  githubRepository?: string;
}

/** Whose signature counts: a `key`, a `certificate`, or a certificate that `roots` or the trusted root has issued. */
export interface Signer {
  /** What the policy calls it, for messages and test suites. */
  name?: string;
  /** PEM, as are the other keys and certificates. */
  key?: string;
  hash?: 'sha224' | 'sha256' | 'sha384' | 'sha512';
  certificate?: string;
  /** In place of the trusted root's certificate authorities. It may hold intermediates. */
  roots?: string;
  /** Any one of them will do. */
  identities?: SignerIdentity[];
  /** What the signer must have signed along. */
  annotations?: Record<string, string>;

  /** The text of a `trusted_root.json`, in place of the one of `--sigstore-trusted-root`. */
  trustedRoot?: string;
  /** These three replace their part of the trusted root. With `timestampChain`, a signed timestamp is required. */
  logKey?: string;
  certificateLogKey?: string;
  timestampChain?: string;
  /** No entry in the transparency log is required. */
  ignoreLog?: boolean;
  /** The certificate needs no signed certificate timestamp. */
  ignoreCertificateLog?: boolean;

  /** Where the signatures are, when not beside the image. */
  repository?: string;
  tagPrefix?: string;
}

export type Verification =
  /** `statement` is the in-toto statement of an attestation. */
  { verified: true; digest: string; statement?: JsonObject } | { verified: false; digest: string; cause: string };

export interface ImageContents {
  /** What the name resolves to: the index's digest, if there is an index. */
  digest: string;
  index?: JsonObject;
  /** Of an index, the image for linux/amd64. */
  manifest: JsonObject;
  manifestDigest: string;
  config: JsonObject;
}

export interface HttpQuestion {
  method: 'GET' | 'POST';
  url: string;
  headers?: Record<string, string>;
  body?: string;
  /** PEM, in place of the system's roots. */
  caBundle?: string;
}

/** Each topic, with its question and its answer. */
export interface OutsideTopics {
  digest: { question: { image: string }; answer: string };
  /** The manifest or the index that the name resolves to. */
  manifest: { question: { image: string }; answer: JsonObject };
  image: { question: { image: string }; answer: ImageContents };
  /** With `predicateType`, an attestation of that type; else a signature. */
  signature: { question: { image: string; signer: Signer; predicateType?: string }; answer: Verification };
  /** Any status is an answer. `body` is null unless it is JSON. */
  http: { question: HttpQuestion; answer: { status: number; body: Json } };
  dns: { question: { host: string }; answer: string[] };
}

export type OutsideTopic = keyof OutsideTopics;

export type OutsideQuestion<T extends OutsideTopic = OutsideTopic> = {
  [Each in T]: { topic: Each } & OutsideTopics[Each]['question'];
}[T];

/**
 * `refused` is a fault of the question: a name that is invalid, absent or not allowed. Asking again would not help,
 * so no `failurePolicy` excuses it. `keepMs` is how long the asker may reuse the answer.
 */
export type OutsideReply<T extends OutsideTopic = OutsideTopic> =
  { answer: OutsideTopics[T]['answer']; keepMs?: number } | { refused: string };

/** Rejects when the other side fails or gives no answer within `timeoutMs`. */
export type AskOutside = <T extends OutsideTopic>(
  question: OutsideQuestion<T>,
  timeoutMs: number,
) => Promise<OutsideReply<T>>;
