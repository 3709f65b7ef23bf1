import type { SignerQuorum } from '@usher/dialects/kubewarden';
import { trustedRootOf, verifySignature, type RegistrySettings, type Repository } from '@usher/oci';

/** Rejects unless every quorum has signed the manifest `digest`. */
export async function checkSigned(
  repository: Repository,
  digest: string,
  quorums: readonly SignerQuorum[],
  settings: RegistrySettings,
): Promise<void> {
  const trustedRoot = await trustedRootOf(settings);
  for (const { minimum, signers } of quorums) {
    const causes: string[] = [];
    let count = 0;
    for (const signer of signers) {
      if (count === minimum) break;
      // Among several, one that cannot be checked need not matter.
      const result = await verifySignature(repository, { digest, signer }, trustedRoot).catch((error: Error) => ({
        verified: false as const,
        cause: error.message,
      }));
      if (result.verified) count++;
      else causes.push(`${signer.name}: ${result.cause}`);
    }
    if (count < minimum) {
      throw new Error(`the module has ${count} of the ${minimum} signatures that it needs: ${causes.join('; ')}`);
    }
  }
}
