import type { Dialect, Stage, StageSetup } from '@usher/admission';
import type { Resource } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import { mutatingCopy, validatingCopy } from './autogen.ts';
import { isMutating } from './cel/language.ts';
import { definitionOf, describeException } from './hooks.ts';
import { imageHooksOf } from './images/hooks.ts';
import { IMAGE_KINDS } from './images/kinds.ts';
import { pinningStage } from './images/pinning.ts';
import { isImageKind, type ImagePolicy } from './images/types.ts';
import { compileImageUnits } from './images/unit.ts';
import { verifyingStage } from './images/verifying.ts';
import { KINDS } from './kinds.ts';
import { mutatingStage } from './mutating.ts';
import { readsOf } from './needs.ts';
import { referencesAmong, type References } from './references.ts';
import { OTHER_KINDS } from './refusals.ts';
import type { MutatingPolicy, Policy, ValidatingPolicy } from './types.ts';
import { compileUnit, type Compiling } from './unit.ts';
import { validatingStage } from './validating.ts';

const isValidating = (kind: string): boolean => !isMutating(kind) && !isImageKind(kind);

/** A policy is compiled again only if it, one of its exceptions or a setting that it depends on has changed. */
async function compileEach<Made>(
  policies: readonly Policy[],
  { exceptionsOf }: References,
  setup: StageSetup,
  compile: (policy: Policy, compiling: Compiling) => Promise<Made>,
): Promise<Made[]> {
  const made: Made[] = [];
  for (const policy of policies) {
    const exceptions = exceptionsOf(policy);
    const needs = [setup.options.eager, setup.configuration.defaults?.existingViolations, ...exceptions];
    made.push(await setup.reuse(policy as Resource, needs, () => compile(policy, { setup, exceptions })));
    await setup.pause();
  }
  return made;
}

export const kyverno: Dialect = {
  name: 'kyverno',
  kinds: [...KINDS, ...IMAGE_KINDS],
  otherKinds: OTHER_KINDS,

  *check(resources, context) {
    const { exceptions, policiesNamed } = referencesAmong(resources);
    for (const exception of exceptions) {
      for (const [index, { kind, name }] of (exception.spec.policyRefs ?? []).entries()) {
        if (context.unreadNames.has(name) || policiesNamed({ kind, name }).length > 0) continue;
        yield context.warning(
          exception as Resource,
          ['spec', 'policyRefs', index],
          `there is no ${kind} named ${name}`,
        );
      }
    }
  },

  hooks(resources) {
    const { policies, exceptionsOf } = referencesAmong(resources);
    return policies.flatMap((policy) =>
      isImageKind(policy.kind)
        ? imageHooksOf(policy as ImagePolicy, exceptionsOf(policy)).filter((hook) => !!hook)
        : definitionOf(policy, exceptionsOf(policy)),
    );
  },

  exceptions(resources) {
    const references = referencesAmong(resources);
    return references.exceptions.map((exception) => describeException(exception, references));
  },

  reads(resources) {
    const { policies, exceptionsOf } = referencesAmong(resources);
    return policies.flatMap((policy) => readsOf(policy, exceptionsOf(policy)));
  },

  async compile(resources, setup) {
    const references = referencesAmong(resources);
    const units = <Made>(
      isOfKind: (kind: string) => boolean,
      compile: (policy: Policy, compiling: Compiling) => Promise<Made>,
    ): Promise<Made[]> =>
      compileEach(
        references.policies.filter(({ kind }) => isOfKind(kind)),
        references,
        setup,
        compile,
      );
    const mutating = await units(isMutating, (policy, compiling) =>
      compileUnit(policy as MutatingPolicy, mutatingCopy, compiling),
    );
    const validating = await units(isValidating, (policy, compiling) =>
      compileUnit(policy as ValidatingPolicy, validatingCopy, compiling),
    );
    const ofImages = await units(isImageKind, (policy, compiling) =>
      compileImageUnits(policy as ImagePolicy, compiling),
    );
    const stages: Stage[] = [
      validatingStage(validating),
      pinningStage(ofImages.flatMap(([, pinning]) => pinning ?? [])),
      verifyingStage(ofImages.map(([verifying]) => verifying)),
    ];
    return mutating.length > 0 ? [mutatingStage(mutating, await loadMergeSchemas()), ...stages] : stages;
  },
};
