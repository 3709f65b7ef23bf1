import { outsideOf, type OutsideLookups, type Review } from '@usher/admission';
import type { AdmissionRequest, Signer } from '@usher/api';
import { CelError, isError, isList, type Result, type Value } from '@usher/cel';
import { formatPath, type Path } from '@usher/manifests';
import { Activation } from '../activation.ts';
import type { Expression } from '../compile.ts';
import { surroundingsOf } from '../surroundings.ts';
import { containerImages } from './containers.ts';
import { VERIFIER } from './library.ts';
import { signerOf } from './signers.ts';
import type { Attestor } from './types.ts';
import type { ImageUnit } from './unit.ts';
import { ImageVerifier, type Evidence } from './verifier.ts';

/** Each takes look-ups, and one Pod must not use up a registry's share of the dispatcher. */
const MAX_IMAGES = 100;

const CYCLE = new CelError('the expression refers to itself');

/** The bindings of one ImageValidatingPolicy for one request. */
export class ImageActivation extends Activation {
  readonly outside: OutsideLookups;
  readonly [VERIFIER]: ImageVerifier;

  #images: Record<string, string[]> | CelError | undefined;
  readonly #signers = new Map<number, Signer | CelError>();

  constructor(
    review: Review,
    request: AdmissionRequest,
    readonly unit: ImageUnit,
    evidence: Evidence,
  ) {
    super(request, surroundingsOf(review));
    this.outside = outsideOf(review, unit.policy.spec.webhookConfiguration?.timeoutSeconds);
    this[VERIFIER] = new ImageVerifier(this, evidence);
  }

  get attestors(): Value {
    return this.unit.attestors as Value;
  }

  get attestations(): Value {
    return this.unit.attestations;
  }

  get images(): Record<string, string[]> | CelError {
    if (this.#images) return this.#images;
    // A look-up that must wait ends this activation, so the mark is never left behind.
    this.#images = CYCLE;
    return (this.#images = this.#extract());
  }

  /** Of all of `images`, each once. */
  allImages(): string[] | CelError {
    const { images } = this;
    return images instanceof CelError ? images : limited(Object.values(images).flat());
  }

  /** Those that the policy's patterns match, and that no exception lists. */
  matching(images: readonly string[]): string[] | CelError {
    const { allowedImages } = this.exceptions;
    const matched: string[] = [];
    for (const image of images) {
      const matches = this.unit.matches(image);
      if (isError(matches)) return matches;
      if (matches && !allowedImages.includes(image)) matched.push(image);
    }
    return matched;
  }

  signer(index: number): Signer | CelError {
    const known = this.unit.signers[index] ?? this.#signers.get(index);
    if (known) return known;
    this.#signers.set(index, CYCLE);
    const attestor = this.unit.policy.spec.attestors?.[index] as Attestor;
    let error: CelError | undefined;
    const signer = signerOf(attestor, (path) => {
      const value = this.#evaluateAt(['attestors', index, 'cosign', ...path]);
      if (typeof value === 'string') return value;
      const cause = isError(value) ? value.message : 'the result is not a string';
      error ??= new CelError(`failed to evaluate attestor ${attestor.name}: ${cause}`);
      return '';
    });
    this.#signers.set(index, error ?? signer);
    return error ?? signer;
  }

  #evaluateAt(path: Path): Result {
    const field = formatPath(['spec', ...path]);
    const { expressions } = this.unit.specFor(this.source.resource.resource);
    return this.evaluate((expressions.find((each) => each.field === field) as Expression).compilation);
  }

  #extract(): Record<string, string[]> | CelError {
    const lists = containerImages(this.source);
    for (const [index, { name }] of (this.unit.policy.spec.images ?? []).entries()) {
      const value = this.#evaluateAt(['images', index, 'expression']);
      if (isError(value)) return value;
      if (!isList(value) || value.some((each) => typeof each !== 'string'))
        return new CelError(`the images named ${name} are not a list of strings`);
      lists.set(name, value as string[]);
    }
    for (const [name, images] of lists) {
      const matched = this.matching(images);
      if (matched instanceof CelError) return matched;
      lists.set(name, matched);
    }
    return Object.fromEntries(lists);
  }
}

export function limited(images: readonly string[]): string[] | CelError {
  const distinct = [...new Set(images)];
  return distinct.length > MAX_IMAGES ? new CelError(`there are more than ${MAX_IMAGES} images to verify`) : distinct;
}
