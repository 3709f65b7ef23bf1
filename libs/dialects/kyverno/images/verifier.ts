// What the CEL functions of one policy ask of the registries, and what they have found.
import { LeftOut, LookupFailed, LookupRefused, type OutsideLookups } from '@usher/admission';
import { parseImageName, type OutsideQuestion, type Signer, type Verification } from '@usher/api';
import { CelError, Suspension } from '@usher/cel';
import type { Json, JsonObject } from '@usher/json';
import type { Surroundings } from '../activation.ts';
import { Verifier, type AttestorValue } from './library.ts';
import type { ImageUnit } from './unit.ts';

/** Whether any check of an image has passed, by any policy of the request. An image that none checked is absent. */
export type Evidence = Map<string, boolean>;

export interface VerifierHost {
  readonly unit: ImageUnit;
  readonly outside: OutsideLookups;
  readonly surroundings: Surroundings;
  allImages(): string[] | CelError;
  signer(index: number): Signer | CelError;
}

/** For a denial's message. */
const MAX_CAUSES = 3;

export const isPinned = (image: string): boolean => image.includes('@');

/** An image's name is a tenant's text, of any length. */
export const shown = (image: string): string => (image.length > 300 ? `${image.slice(0, 300)}…` : image);

/** A refusal is the policy's error whatever `failurePolicy` says. A registry's failure is thrown, and follows it. */
export function asking<T>(image: string, ask: () => T): T | CelError {
  try {
    return ask();
  } catch (thrown) {
    if (thrown instanceof LookupRefused) return new CelError(`image ${shown(image)}: ${thrown.message}`);
    throw thrown instanceof LookupFailed ? new LookupFailed(`image ${shown(image)}: ${thrown.message}`) : thrown;
  }
}

/** The name with its digest. The tag stays, and an absent one is written out, so that patterns go on matching. */
export function pinned(outside: OutsideLookups, image: string): string | CelError {
  if (isPinned(image)) return image;
  return asking(image, () => {
    const digest = outside({ topic: 'digest', image });
    return `${image}${parseImageName(image)?.tag ? '' : ':latest'}@${digest}`;
  });
}

export class ImageVerifier extends Verifier {
  #causes: Map<string, Set<string>> | undefined;
  #statements: Map<string, JsonObject> | undefined;

  constructor(
    private readonly host: VerifierHost,
    private readonly evidence: Evidence,
  ) {
    super();
  }

  /** Why checks have failed, of one image or of all, as words to add to a message. */
  causes(image?: string): string {
    const all = [...(this.#causes ?? [])].flatMap(([each, causes]) =>
      image === undefined || image === each ? [...causes].map((cause) => `${shown(each)}: ${cause}`) : [],
    );
    const more = all.length > MAX_CAUSES ? `; and ${all.length - MAX_CAUSES} more` : '';
    return all.length > 0 ? ` (${all.slice(0, MAX_CAUSES).join('; ')}${more})` : '';
  }

  count(image: string, attestors: readonly AttestorValue[], attestation?: string): number | CelError {
    const { unit } = this.host;
    const matches = unit.matches(image);
    if (matches !== true) return matches || 0;
    const predicateType = attestation === undefined ? undefined : unit.predicateTypes.get(attestation);
    if (attestation !== undefined && !predicateType)
      return new CelError(`attestation not found in policy: ${attestation}`);
    const signers: Signer[] = [];
    for (const { index } of attestors) {
      const signer = this.host.signer(index);
      if (signer instanceof CelError) return signer;
      signers.push(signer);
    }
    try {
      return this.#count(image, signers, predicateType);
    } catch (thrown) {
      if (thrown instanceof Suspension && !(thrown instanceof LeftOut)) this.#prefetch(signers, predicateType);
      throw thrown;
    }
  }

  payload(image: string, attestation: string): Json | CelError {
    const predicateType = this.host.unit.predicateTypes.get(attestation);
    if (!predicateType) return new CelError(`attestation not found in policy: ${attestation}`);
    return (
      this.#statements?.get(`${predicateType} ${image}`) ??
      new CelError(`no attestation ${attestation} of ${shown(image)} has been verified${this.causes(image)}`)
    );
  }

  imageData(image: string): Json | CelError {
    if (!parseImageName(image)) return new CelError(`could not parse reference: ${shown(image)}`);
    return asking(image, () => this.host.surroundings.imageData(image));
  }

  #count(image: string, signers: readonly Signer[], predicateType: string | undefined): number | CelError {
    if (signers.length === 0) return 0;
    const name = pinned(this.host.outside, image);
    if (name instanceof CelError) return name;
    const causes: string[] = [];
    for (const signer of signers) {
      const found = asking(image, () => this.#verify(questionOf(name, signer, predicateType)));
      if (found instanceof CelError) return found;
      if (!found.verified) causes.push(`attestor ${signer.name}: ${found.cause}`);
      else if (found.statement) (this.#statements ??= new Map()).set(`${predicateType} ${image}`, found.statement);
    }
    const count = signers.length - causes.length;
    this.evidence.set(image, count > 0 || this.evidence.get(image) === true);
    if (causes.length > 0)
      (this.#causes ??= new Map()).set(image, new Set([...(this.#causes.get(image) ?? []), ...causes]));
    return count;
  }

  /** An attestor that cannot be used has not signed, and another still may have. */
  #verify(question: OutsideQuestion<'signature'>): Verification {
    try {
      return this.host.outside(question);
    } catch (thrown) {
      if (thrown instanceof LookupRefused) return { verified: false, digest: '', cause: thrown.message };
      throw thrown;
    }
  }

  /** A policy nearly always asks the same of its other images, so they wait together. */
  #prefetch(signers: readonly Signer[], predicateType: string | undefined): void {
    const { outside } = this.host;
    const images = this.host.allImages();
    for (const image of images instanceof CelError ? [] : images) {
      if (!isPinned(image)) outside.prefetch({ topic: 'digest', image });
      else for (const signer of signers) outside.prefetch(questionOf(image, signer, predicateType));
    }
  }
}

function questionOf(image: string, signer: Signer, predicateType: string | undefined): OutsideQuestion<'signature'> {
  return { topic: 'signature', image, signer, ...(predicateType && { predicateType }) };
}
