import type { Dialect, Stage } from '@usher/admission';
import type { ClusterRead } from '@usher/api';
import type { Resource } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import { mutatingCopy, validatingCopy } from './autogen.ts';
import { isMutating } from './cel/language.ts';
import { kindsNamedBy } from './checks.ts';
import { compileSpec, SharedVariables } from './compile.ts';
import { definitionOf } from './hooks.ts';
import { KINDS } from './kinds.ts';
import { mutatingStage, type MutatingUnit } from './mutating.ts';
import { OTHER_KINDS } from './refusals.ts';
import { excusesFor } from './screen.ts';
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

/** The kinds that it names by constants. Any other is read from the server each time. */
function readsOf(policy: Policy, exceptions: readonly PolicyException[]): ClusterRead[] {
  const mayRead = /resource\W/.test(JSON.stringify(policy.spec).replaceAll('\\n', ' '));
  const expressions = [
    ...(mayRead ? compileSpec(policy.kind, policy.spec).expressions : []),
    ...excusesFor(policy, exceptions).flatMap(({ conditions }) => conditions.map(({ expression }) => expression)),
  ];
  return expressions.flatMap(({ compilation: { program } }): ClusterRead[] => {
    if (!program) return [];
    const byPlural = [...kindsNamedBy(program, 'Get'), ...kindsNamedBy(program, 'List')];
    return [
      ...byPlural.map(([apiVersion, resource]) => ({ apiVersion, resource })),
      ...kindsNamedBy(program, 'ToGVR').map(([apiVersion, kind]) => ({ apiVersion, kind })),
    ];
  });
}

export const kyverno: Dialect = {
  name: 'kyverno',
  kinds: KINDS,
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

  hooks: (resources) => split(resources).policies.map(definitionOf),

  reads(resources) {
    const { policies, exceptions } = split(resources);
    return policies.flatMap((policy) => readsOf(policy, exceptions));
  },

  async compile(resources, setup) {
    const { policies, exceptions } = split(resources);
    const compiling = { setup, exceptions, shared: new SharedVariables() };
    const mutating: MutatingUnit[] = [];
    const validating: ValidatingUnit[] = [];
    for (const policy of policies) {
      if (isMutating(policy.kind)) mutating.push(await compileUnit(policy as MutatingPolicy, mutatingCopy, compiling));
      else validating.push(await compileUnit(policy as ValidatingPolicy, validatingCopy, compiling));
      await setup.pause();
    }
    const stages: Stage[] = [validatingStage(validating)];
    return mutating.length > 0 ? [mutatingStage(mutating, await loadMergeSchemas()), ...stages] : stages;
  },
};
