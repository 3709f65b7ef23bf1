import { createPrivateKey, createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { messageOf, pemBlocks } from '@usher/basics';
import { CommandError } from '@usher/service';

/** JSON text and, from a watcher that has a key, its Ed25519 signature in base64. */
export interface Sealed<Content> {
  readonly payload: string;
  readonly signature?: string;
  /** Never set: it only carries the type. */
  readonly content?: Content;
}

/** Signed along with the payload, so that no message can pass as one of another kind. */
export type Purpose = 'entry' | 'announcement' | 'activation' | 'promotion';

export interface Keys {
  readonly signing?: KeyObject | undefined;
  /** With none, anything is accepted. Several allow a key to be rotated. */
  readonly trusted: readonly KeyObject[];
}

export interface KeyOptions {
  signingKeyFile?: string | undefined;
  verifyKeyFile?: string | undefined;
}

export const NO_KEYS: Keys = { trusted: [] };

function readPem(
  flag: string,
  file: string | undefined,
  label: string,
  parse: (pem: string) => KeyObject,
): KeyObject[] {
  if (file === undefined) return [];
  try {
    const blocks = pemBlocks(readFileSync(file, 'utf8'), label);
    if (!blocks.length) throw new Error(`it holds no PEM block of type ${label}`);
    const keys = blocks.map((block) => parse(block));
    if (keys.some((key) => key.asymmetricKeyType !== 'ed25519')) throw new Error('the key must be an Ed25519 key');
    return keys;
  } catch (cause) {
    throw new CommandError(`${flag} ${file}: ${messageOf(cause)}`, 2, { cause });
  }
}

export function loadKeys({ signingKeyFile, verifyKeyFile }: KeyOptions): Keys {
  const [signing] = readPem('--signing-key-file', signingKeyFile, 'PRIVATE KEY', createPrivateKey);
  const others = readPem('--verify-key-file', verifyKeyFile, 'PUBLIC KEY', createPublicKey);
  return { signing, trusted: signing ? [createPublicKey(signing), ...others] : others };
}

const signedBytes = (purpose: Purpose, payload: string): Buffer => Buffer.from(`usher ${purpose}\n${payload}`);

export function seal<Content>({ signing }: Keys, purpose: Purpose, content: Content): Sealed<Content> {
  const payload = JSON.stringify(content);
  if (!signing) return { payload };
  return { payload, signature: sign(null, signedBytes(purpose, payload), signing).toString('base64') };
}

/** Throws when there are trusted keys and none of them signed it. */
export function unseal<Content>({ trusted }: Keys, purpose: Purpose, sealed: Sealed<Content>): Content {
  const { payload, signature } = sealed;
  if (typeof payload !== 'string') throw new Error(`the ${purpose} is malformed`);
  if (trusted.length) {
    if (typeof signature !== 'string') throw new Error(`the ${purpose} is not signed`);
    const [bytes, proof] = [signedBytes(purpose, payload), Buffer.from(signature, 'base64')];
    if (!trusted.some((key) => verify(null, bytes, key, proof))) {
      throw new Error(`the ${purpose} is not signed by a trusted key`);
    }
  }
  return JSON.parse(payload) as Content;
}
