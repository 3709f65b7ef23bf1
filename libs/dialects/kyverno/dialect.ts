import type { Dialect, Stage } from '@usher/admission';
import type { Resource } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import { mutatingCopy, validatingCopy } from './autogen.ts';
import { isMutating } from './cel/language.ts';
import { SharedVariables } from './compile.ts';
import { definitionOf, describeException } from './hooks.ts';
import { imageHooksOf } from './images/hooks.ts';
import { IMAGE_KINDS } from './images/kinds.ts';
import { pinningStage } from './images/pinning.ts';
import { isImageKind, type ImagePolicy } from './images/types.ts';
import { compileImageUnits } from './images/unit.ts';
import { verifyingStage } from './images/verifying.ts';
import { KINDS } from './kinds.ts';
import { mutatingStage, type MutatingUnit } from './mutating.ts';
import { readsOf } from './needs.ts';
import { OTHER_KINDS } from './refusals.ts';
import type { MutatingPolicy, Policy, PolicyException, ValidatingPolicy } from './types.ts';
import { compileUnit } from './unit.ts';
import { validatingStage, type ValidatingUnit } from './validating.ts';

function split(resources: readonly Resource[]): { policies: Policy[]; exceptions: PolicyException[] } {
  const isException = ({ kind }: Resource): boolean => kind === 'PolicyException';
  return {
    policies: resources.filter((each) => !isException(each)) as unknown as Policy[],
    exceptions: resources.filter(isException) as unknown as PolicyException[],
  };
}

export const kyverno: Dialect = {
  name: 'kyverno',
  kinds: [...KINDS, ...IMAGE_KINDS],
  otherKinds: OTHER_KINDS,

  *check(resources, context) {
    const { policies, exceptions } = split(resources);
    for (const exception of exceptions) {
      for (const [index, { kind, name }] of (exception.spec.policyRefs ?? []).entries()) {
        const isKnown =
          context.unreadNames.has(name) || policies.some((each) => each.kind === kind && each.metadata.name === name);
        if (!isKnown)
          yield context.warning(
            exception as Resource,
            ['spec', 'policyRefs', index],
            `there is no ${kind} named ${name}`,
          );
      }
    }
  },

  hooks(resources) {
    const { policies, exceptions } = split(resources);
    return policies.flatMap((policy) =>
      isImageKind(policy.kind)
        ? imageHooksOf(policy as ImagePolicy, exceptions).filter((hook) => !!hook)
        : definitionOf(policy, exceptions),
    );
  },

  exceptions(resources) {
    const { policies, exceptions } = split(resources);
    return exceptions.map((exception) => describeException(exception, policies));
  },

  reads(resources) {
    const { policies, exceptions } = split(resources);
    return policies.flatMap((policy) => readsOf(policy, exceptions));
  },

  async compile(resources, setup) {
    const { policies, exceptions } = split(resources);
    const compiling = { setup, exceptions, shared: new SharedVariables() };
    const mutating: MutatingUnit[] = [];
    const validating: ValidatingUnit[] = [];
    const ofImages = [];
    for (const policy of policies) {
      if (isImageKind(policy.kind)) ofImages.push(await compileImageUnits(policy as ImagePolicy, compiling));
      else if (isMutating(policy.kind))
        mutating.push(await compileUnit(policy as MutatingPolicy, mutatingCopy, compiling));
      else validating.push(await compileUnit(policy as ValidatingPolicy, validatingCopy, compiling));
      await setup.pause();
    }
    const stages: Stage[] = [
      validatingStage(validating),
      pinningStage(ofImages.flatMap(([, pinning]) => pinning ?? [])),
      verifyingStage(ofImages.map(([verifying]) => verifying)),
    ];
    return mutating.length > 0 ? [mutatingStage(mutating, await loadMergeSchemas()), ...stages] : stages;
  },
};
