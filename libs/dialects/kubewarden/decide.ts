import type { HookDescription } from '@usher/admission';
import type { StatusCause } from '@usher/api';
import { jsonEqual, type JsonObject } from '@usher/json';
import { applyPatch, decodePatch } from '@usher/patch';
import type { WasmFault, WasmVerdict } from './calls.ts';

export type Meaning =
  | { readonly result: 'allowed' }
  | { readonly result: 'mutated'; readonly object: JsonObject }
  | {
      readonly result: 'denied' | 'fault';
      readonly message: string;
      readonly code?: number | undefined;
      readonly causes?: StatusCause[] | undefined;
    };

/** What a guest's answer means in protect mode. `object` is the one that the guest saw. */
export function decide(
  { name, phase }: HookDescription,
  answer: WasmVerdict | WasmFault,
  object: JsonObject | null,
): Meaning {
  if ('fault' in answer) return fault(name, answer.fault);
  if (!answer.accepted) {
    return {
      result: 'denied',
      message: answer.message || `Wasm policy "${name}" denied the request`,
      code: answer.code,
      causes: answer.causes,
    };
  }

  let wanted: JsonObject | undefined;
  try {
    wanted = wantedObject(answer, object);
  } catch (error) {
    return fault(name, `its patch does not apply: ${(error as Error).message}`);
  }
  if (wanted === undefined || jsonEqual(wanted, object)) return { result: 'allowed' };
  if (object && phase === 'mutate') return { result: 'mutated', object: wanted };
  const obstacle = object ? 'its spec.mutating is false' : 'the request has none';
  return { result: 'denied', message: `Wasm policy "${name}" attempted to mutate the object, but ${obstacle}` };
}

/** A patch that does not apply was an attempt too. */
export function changesObject(verdict: WasmVerdict, object: JsonObject | null): boolean {
  try {
    return !jsonEqual(wantedObject(verdict, object) ?? object, object);
  } catch {
    return true;
  }
}

function wantedObject({ mutatedObject, patch }: WasmVerdict, object: JsonObject | null): JsonObject | undefined {
  const steps = patch === undefined ? [] : decodePatch(patch);
  return steps.length > 0 ? applyPatch(object ?? {}, steps) : mutatedObject;
}

/** The prefix and the code are Kubewarden's. */
function fault(name: string, cause: string): Meaning {
  return { result: 'fault', code: 500, message: `internal server error: Wasm policy "${name}": ${cause}` };
}
