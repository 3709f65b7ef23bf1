import type { StatusCause } from '@usher/api';
import type { JsonObject } from '@usher/json';
import { wasmPolicyId } from './calls.ts';
import { changesObject } from './decide.ts';
import { compileGroupExpression } from './group-expression.ts';
import type { Guests } from './guests.ts';
import type { Judge } from './hook.ts';
import { membersOf, type WasmPolicyGroup } from './resources.ts';

interface Refusal {
  readonly cause: StatusCause;
  /** Set if the member was stopped, or lacked an answer from outside, and so might have accepted on a better day. */
  readonly doubt?: string | undefined;
}

async function refusalOf(
  guests: Guests,
  id: string,
  field: string,
  object: JsonObject | null,
): Promise<Refusal | undefined> {
  const { troubles } = guests;
  const answer = await guests.run(id);
  const doubt = guests.troubles > troubles ? guests.trouble : answer.doubt;
  if ('fault' in answer) return { cause: { field, message: `internal server error: ${answer.fault}` }, doubt };
  if (!answer.accepted) return { cause: { field, ...(answer.message && { message: answer.message }) }, doubt };
  if (changesObject(answer, object))
    return { cause: { field, message: 'mutation is not allowed inside of policy group' } };
  return undefined;
}

/** As in Kubewarden, a member that fails or mutates has refused, and no member's warnings are kept. */
export function groupJudge(group: WasmPolicyGroup): Judge {
  const ids = new Map(membersOf(group).map((policy) => [policy.member.name, wasmPolicyId(policy)]));
  const expression = compileGroupExpression(group.spec.expression, [...ids.keys()]);
  return async (guests, object: JsonObject | null) => {
    const refusals = new Map<string, Refusal | undefined>();
    const evaluate = (ifInDoubt: false | undefined): Promise<boolean | undefined> =>
      expression(async (name) => {
        if (!refusals.has(name))
          refusals.set(name, await refusalOf(guests, ids.get(name) as string, `spec.policies.${name}`, object));
        const refusal = refusals.get(name);
        return refusal?.doubt ? ifInDoubt : refusal === undefined;
      });
    if (!(await evaluate(false))) {
      const causes = [...refusals.values()].flatMap((refusal) => refusal?.cause ?? []);
      return { accepted: false, message: group.spec.message, causes };
    }
    // `!member()` must not admit a request just because the member came to no verdict of its own.
    if (await evaluate(undefined)) return { accepted: true };
    const [name, refusal] = [...refusals].find(([, each]) => each?.doubt) ?? [];
    throw new Error(`its member ${name} came to no verdict: ${refusal?.doubt}`);
  };
}
