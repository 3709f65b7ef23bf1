import type { Signer, Verification } from '@usher/api';
import { messageOf } from '@usher/basics';
import type { Repository } from '../registry/repository.ts';
import { checkSignature } from './check.ts';
import { FORMATS } from './find.ts';
import { SIGNATURE_PREDICATE, type Signature } from './formats.ts';
import { prepareTrust } from './trust.ts';

/** Causes quote signatures, which anybody who can push may have written. */
const MAX_CAUSES = 3;
const MAX_CAUSE_LENGTH = 300;

export interface Claim {
  digest: string;
  signer: Signer;
  /** Of an attestation. Without it, a signature is wanted, and no attestation counts as one. */
  predicateType?: string | undefined;
}

/**
 * Looks in `repository` for one signature that passes every check. Rejects if there is none and something could not
 * be fetched, since that may have been the one.
 */
export async function verify(
  repository: Repository,
  claim: Claim,
  trustedRoot: string | undefined,
): Promise<Verification> {
  const { digest, signer, predicateType = SIGNATURE_PREDICATE } = claim;
  const trust = prepareTrust(signer, trustedRoot);
  const causes = new Set<string>();
  const failures: unknown[] = [];

  // Together, so that a registry's retries are waited for once. A list that is never read may fail unheard.
  const lists = FORMATS.map((list) => list(repository, { digest, predicateType, tagPrefix: signer.tagPrefix ?? '' }));
  for (const list of lists) list.catch(() => {});
  for (const list of lists) {
    try {
      for (const follow of await list) {
        const read = await follow();
        try {
          const signature = read && readable(read);
          if (signature?.predicateType !== predicateType) continue;
          checkSignature(signature, digest, trust);
          return { verified: true, digest, ...(claim.predicateType && { statement: signature.statement }) };
        } catch (error) {
          causes.add(messageOf(error).slice(0, MAX_CAUSE_LENGTH));
        }
      }
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];

  const what = claim.predicateType ? `attestation of type ${predicateType}` : 'signature';
  const reasons = [...causes].slice(0, MAX_CAUSES).join('; ');
  return { verified: false, digest, cause: reasons ? `no valid ${what}: ${reasons}` : `no ${what}` };
}

function readable(read: () => Signature): Signature {
  try {
    return read();
  } catch (error) {
    throw new Error(`it is malformed: ${messageOf(error)}`, { cause: error });
  }
}
