import type { Signer } from '@usher/api';
import { validatingCopy } from '../autogen.ts';
import type { ValidatingSpec } from '../types.ts';
import { compileUnit, type Compiling, type Unit } from '../unit.ts';
import { imageHooksOf } from './hooks.ts';
import { AttestorValue } from './library.ts';
import { compileImageMatcher, type ImageMatcher } from './patterns.ts';
import { predicateTypeOf, signerOf } from './signers.ts';
import { attestorExpressions, type ImagePolicy, type ImageSpec } from './types.ts';

export interface ImageUnit extends Unit<ImageSpec> {
  readonly matches: ImageMatcher;
  /** By the attestor's index. Undefined for one that has expressions. */
  readonly signers: readonly (Signer | undefined)[];
  /** By the attestation's name. */
  readonly predicateTypes: ReadonlyMap<string, string>;
  /** The values of the variables of these names. */
  readonly attestors: Readonly<Record<string, AttestorValue>>;
  readonly attestations: Readonly<Record<string, string>>;
}

const copy = validatingCopy as <Spec extends ValidatingSpec>(spec: Spec, path: string) => Spec;

export async function compileImageUnits(
  policy: ImagePolicy,
  compiling: Compiling,
): Promise<[verifying: ImageUnit, pinning?: ImageUnit]> {
  const [definition, pinning] = imageHooksOf(policy, compiling.exceptions);
  const { attestors = [], attestations = [], matchImageReferences } = policy.spec;
  const unit: ImageUnit = {
    ...(await compileUnit(policy, copy, compiling, definition)),
    matches: compileImageMatcher(matchImageReferences),
    signers: attestors.map((each) => (attestorExpressions(each).length > 0 ? undefined : signerOf(each, String))),
    predicateTypes: new Map(attestations.map(({ name, intoto }) => [name, predicateTypeOf(intoto?.type ?? '')])),
    attestors: Object.fromEntries(attestors.map(({ name }, index) => [name, new AttestorValue(name, index)])),
    attestations: Object.fromEntries(attestations.map(({ name }) => [name, name])),
  };
  if (!pinning) return [unit];
  const { readsNamespace, readsRequester, looksUp } = unit.description;
  return [unit, { ...unit, ...compiling.setup.hook({ ...pinning, readsNamespace, readsRequester, looksUp }) }];
}
