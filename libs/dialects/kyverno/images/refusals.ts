import type { Path } from '@usher/manifests';
import type { ImageFields } from './types.ts';

export interface Refusal {
  readonly path: Path;
  readonly message: string;
  readonly hint: string;
}

/** The first part of an ImageValidatingPolicy that Usher cannot run. The spec may be as it was written. */
export function imageRefusalOf(spec: object): Refusal | undefined {
  const { attestors, attestations } = spec as ImageFields;
  const refusal = (path: Path, message: string, hint: string): Refusal => ({ path: ['spec', ...path], message, hint });
  for (const [index, attestor] of (Array.isArray(attestors) ? attestors : []).entries()) {
    const at = (...path: Path): Path => ['attestors', index, ...path];
    const { key, keyless, tuf } = attestor?.cosign ?? {};
    if (attestor?.notary)
      return refusal(
        at('notary'),
        'Usher does not verify Notary signatures',
        'sign with cosign, or keep Kyverno for it',
      );
    if (key?.kms) {
      const hint = 'give the output of "cosign public-key --key URI" as key.data';
      return refusal(at('cosign', 'key', 'kms'), 'Usher does not read keys from a KMS', hint);
    }
    if (tuf) {
      const hint = 'give its trusted_root.json as trustedRoot, or with --sigstore-trusted-root';
      return refusal(at('cosign', 'tuf'), 'Usher does not read a TUF repository', hint);
    }
    if (keyless?.additionalExtensions) {
      const [message, hint] = ['Usher does not check additionalExtensions', 'name the workflow in the subject'];
      return refusal(at('cosign', 'keyless', 'additionalExtensions'), message, hint);
    }
  }
  const index = Array.isArray(attestations) ? attestations.findIndex((each) => each?.referrer) : -1;
  if (index < 0) return undefined;
  const hint = 'make it with "cosign attest", and name its type under intoto';
  return refusal(['attestations', index, 'referrer'], "Usher does not verify referrers, which are Notary's", hint);
}
