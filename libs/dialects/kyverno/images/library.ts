// The variables and functions that an ImageValidatingPolicy adds to Kyverno's CEL.
import { Boxed, CelError, func, types } from '@usher/cel';
import type { Library, LibraryMacro, Overload, Result, Run, Type } from '@usher/cel';
import type { Json } from '@usher/json';
import { spanOf } from '../cel/macros.ts';
import { asGo } from '../cel/outside.ts';

/** The variable through which the functions reach their policy. No expression can spell it. */
export const VERIFIER = '@verifier';

const { dyn, int, list, map, string } = types;
const verifierType = types.opaque('kyverno.imageVerifier');

export const IMAGE_VARIABLES = {
  images: map(string, list(string)),
  attestors: map(string, dyn),
  attestations: map(string, string),
  [VERIFIER]: verifierType,
};

/** A value of `attestors`. */
export class AttestorValue extends Boxed {
  readonly typeName = 'kyverno.Attestor';

  constructor(
    readonly name: string,
    readonly index: number,
  ) {
    super();
  }

  override describe(): string {
    return `attestors.${this.name}`;
  }
}

/** Each method may throw as a look-up does. */
export abstract class Verifier extends Boxed {
  readonly typeName = verifierType.name;

  /** How many of the attestors have signed the image, or its attestation of that name. */
  abstract count(image: string, attestors: readonly AttestorValue[], attestation?: string): number | CelError;
  abstract payload(image: string, attestation: string): Json | CelError;
  abstract imageData(image: string): Json | CelError;
}

function count(verifier: Verifier, image: string, attestors: unknown[], run: Run, attestation?: string): Result {
  run.work(image.length * (attestors.length + 1));
  if (attestors.every((each) => each instanceof AttestorValue)) return verifier.count(image, attestors, attestation);
  return new CelError('each attestor must be a value of attestors');
}

const asValue = (found: Json | CelError, run: Run): Result => (found instanceof CelError ? found : asGo(found, run));

const withVerifier = (name: string, parameters: Type[], result: Type, call: (...args: never[]) => Result): Overload =>
  func(name, [verifierType, ...parameters], result, call);

const functions = [
  withVerifier('verifyImageSignatures', [string, list(dyn)], int, count),
  withVerifier(
    'verifyAttestationSignatures',
    [string, string, list(dyn)],
    int,
    (verifier: Verifier, image: string, attestation: string, attestors: unknown[], run: Run) =>
      count(verifier, image, attestors, run, attestation),
  ),
  withVerifier('extractPayload', [string, string], dyn, (verifier: Verifier, image: string, name: string, run: Run) =>
    asValue(verifier.payload(image, name), run),
  ),
  withVerifier('getImageData', [string], dyn, (verifier: Verifier, image: string, run: Run) =>
    asValue(verifier.imageData(image), run),
  ),
];

const addingVerifier = ({ name }: Overload): LibraryMacro => ({
  name,
  expand: (call) =>
    call.isMethod
      ? undefined
      : { ...call, args: [{ kind: 'identifier', name: VERIFIER, ...spanOf(call) }, ...call.args] },
});

export const verifyLibrary: Library = { functions, macros: functions.map(addingVerifier) };
