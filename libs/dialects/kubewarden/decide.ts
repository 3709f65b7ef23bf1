import { jsonEqual, type JsonObject } from '@usher/json';
import { applyPatch, decodePatch } from '@usher/patch';
import type { WasmAnswer, WasmVerdict } from './calls.ts';
import type { WasmHook } from './hook.ts';

export type Meaning =
  | { readonly result: 'allowed' }
  | { readonly result: 'mutated'; readonly object: JsonObject }
  | { readonly result: 'denied' | 'fault'; readonly message: string; readonly code?: number | undefined };

/** What a guest's answer means in protect mode. `object` is the one that the guest saw. */
export function decide(
  { description: { name }, spec }: WasmHook,
  answer: WasmAnswer,
  object: JsonObject | null,
): Meaning {
  if ('fault' in answer) return fault(name, answer.fault);
  if (!answer.accepted) {
    return {
      result: 'denied',
      message: answer.message || `Wasm policy "${name}" denied the request`,
      code: answer.code,
    };
  }

  let wanted: JsonObject | undefined;
  try {
    wanted = wantedObject(answer, object);
  } catch (error) {
    return fault(name, `its patch does not apply: ${(error as Error).message}`);
  }
  if (wanted === undefined || jsonEqual(wanted, object)) return { result: 'allowed' };
  if (object && spec.mutating) return { result: 'mutated', object: wanted };
  const obstacle = object ? 'its spec.mutating is false' : 'the request has none';
  return { result: 'denied', message: `Wasm policy "${name}" attempted to mutate the object, but ${obstacle}` };
}

function wantedObject({ mutatedObject, patch }: WasmVerdict, object: JsonObject | null): JsonObject | undefined {
  const steps = patch === undefined ? [] : decodePatch(patch);
  return steps.length > 0 ? applyPatch(object ?? {}, steps) : mutatedObject;
}

/** The prefix and the code are Kubewarden's. */
function fault(name: string, cause: string): Meaning {
  return { result: 'fault', code: 500, message: `internal server error: Wasm policy "${name}": ${cause}` };
}
