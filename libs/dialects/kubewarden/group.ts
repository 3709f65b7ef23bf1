import type { StatusCause } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { wasmPolicyId } from './calls.ts';
import { changesObject } from './decide.ts';
import { compileGroupExpression } from './group-expression.ts';
import type { Judge } from './hook.ts';
import { membersOf, type WasmPolicyGroup } from './resources.ts';

/** As in Kubewarden, a member that fails or mutates has refused, and no member's warnings are kept. */
export function groupJudge(group: WasmPolicyGroup): Judge {
  const ids = new Map(membersOf(group).map((policy) => [policy.member.name, wasmPolicyId(policy)]));
  const expression = compileGroupExpression(group.spec.expression, [...ids.keys()]);
  return async (guests, object: JsonObject | null) => {
    const refusals = new Map<string, StatusCause | undefined>();
    async function refusalOf(name: string): Promise<StatusCause | undefined> {
      const answer = await guests.run(ids.get(name) as string);
      const field = `spec.policies.${name}`;
      if ('fault' in answer) return { field, message: `internal server error: ${answer.fault}` };
      if (!answer.accepted) return { field, ...(answer.message && { message: answer.message }) };
      if (changesObject(answer, object)) return { field, message: 'mutation is not allowed inside of policy group' };
      return undefined;
    }
    const accepted = await expression(async (name) => {
      if (!refusals.has(name)) refusals.set(name, await refusalOf(name));
      return refusals.get(name) === undefined;
    });
    if (accepted) return { accepted };
    return { accepted, message: group.spec.message, causes: [...refusals.values()].filter((cause) => !!cause) };
  };
}
