// What a policy's expressions need beyond the request. Only those whose text suggests a need are compiled for this.
import type { HookDefinition } from '@usher/admission';
import type { ClusterRead } from '@usher/api';
import { perObject } from '@usher/basics';
import type { Program } from '@usher/cel';
import { kindsNamedBy } from './checks.ts';
import { compileSpec } from './compile.ts';
import { excusesFor } from './screen.ts';
import type { Policy, PolicyException } from './types.ts';

const MAY_LOOK_UP = /\b(?:resource|http|[Gg]etMetadata)\b(?!:)/;

const ownExpressions = perObject((policy: Policy) =>
  MAY_LOOK_UP.test(JSON.stringify(policy.spec).replace(/\\[nrt]/g, ' '))
    ? compileSpec(policy.kind, policy.spec).expressions
    : [],
);

function programsOf(policy: Policy, exceptions: readonly PolicyException[]): Program[] {
  const conditions = excusesFor(policy, exceptions).flatMap((excuse) =>
    excuse.conditions.map(({ expression }) => expression),
  );
  return [...ownExpressions(policy), ...conditions].flatMap(({ compilation }) => compilation.program ?? []);
}

/** The kinds that it names by constants. Any other is read from the server each time. */
export function readsOf(policy: Policy, exceptions: readonly PolicyException[]): ClusterRead[] {
  return programsOf(policy, exceptions).flatMap((program): ClusterRead[] => {
    const byPlural = [...kindsNamedBy(program, 'Get'), ...kindsNamedBy(program, 'List')];
    return [
      ...byPlural.map(([apiVersion, resource]) => ({ apiVersion, resource })),
      ...kindsNamedBy(program, 'ToGVR').map(([apiVersion, kind]) => ({ apiVersion, kind })),
    ];
  });
}

export function needsOf(
  policy: Policy,
  exceptions: readonly PolicyException[],
): Pick<HookDefinition, 'mayAuthorize' | 'callsOutside'> {
  const programs = programsOf(policy, exceptions);
  const posts = (program: Program): boolean => program.callsOf('Post').length + program.callsOf('post').length > 0;
  return {
    ...(programs.some((program) => program.variables.has('resource') && posts(program)) && { mayAuthorize: true }),
    ...(programs.some(({ variables }) => variables.has('http') || variables.has('image')) && { callsOutside: true }),
  };
}
