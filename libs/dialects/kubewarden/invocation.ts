import { isForSecret, LeftOut, type Review } from '@usher/admission';
import type { AdmissionRequest, Status } from '@usher/api';
import type { JsonObject } from '@usher/json';
import type { WasmFault, WasmVerdict } from './calls.ts';
import { decide, type Meaning } from './decide.ts';
import { Guests } from './guests.ts';
import type { WasmHook } from './hook.ts';
import type { WasmResult } from './ports.ts';

/** A call that has ended, but has not yet touched the review. */
export interface Invocation {
  readonly hook: WasmHook;
  readonly request: AdmissionRequest;
  readonly answer: WasmVerdict | WasmFault | Error | LeftOut;
  readonly seconds: number;
}

/** Never rejects. */
export async function invoke(review: Review, hook: WasmHook, request: AdmissionRequest): Promise<Invocation> {
  const started = performance.now();
  const timeoutMs = Math.min(hook.spec.timeoutSeconds * 1000, Math.floor(review.remainingMs()));
  const guests = new Guests(review, request, hook.call, timeoutMs);
  let answer: Invocation['answer'];
  try {
    answer = await hook.judge(guests, request.object ?? null);
    // A guest cannot tell a registry that is down from an image that is not signed.
    if (guests.trouble && ('fault' in answer || !answer.accepted)) answer = new Error(guests.trouble);
  } catch (error) {
    answer = error instanceof Error || error instanceof LeftOut ? error : new Error(String(error));
  }
  return { hook, request, answer, seconds: (performance.now() - started) / 1000 };
}

/** Records how a call ended. Gives the object if the policy has changed it. */
export function conclude(review: Review, { hook, request, answer, seconds }: Invocation): JsonObject | undefined {
  const observe = (result: WasmResult, message?: string): void =>
    hook.observe?.({ result, seconds, message, uid: request.uid });
  if (answer instanceof LeftOut) return void review.leaveOut(hook.description);
  if (answer instanceof Error) return void observe(unanswered(review, hook, answer), answer.message);

  if ('accepted' in answer) {
    for (const warning of answer.warnings ?? []) review.warn(warning);
    for (const [key, value] of Object.entries(answer.auditAnnotations ?? {}))
      review.annotate(`${hook.auditName}/${key}`, value);
  }
  const meaning = decide(hook.description, answer, request.object ?? null);
  observe(meaning.result, 'message' in meaning && !isForSecret(request) ? meaning.message : undefined);
  if ('message' in meaning) refuse(review, hook, meaning);
  return meaning.result === 'mutated' && hook.spec.mode === 'protect' ? meaning.object : undefined;
}

function refuse(
  review: Review,
  { description: hook, spec }: WasmHook,
  meaning: Extract<Meaning, { message: string }>,
): void {
  const message = spec.message || meaning.message;
  const violation = { hook, cause: meaning.result === 'fault' ? 'error' : 'verdict', message } as const;
  const causes = spec.message ? [{ message: meaning.message }] : meaning.causes;
  if (spec.mode === 'monitor') return void review.fail({ ...violation, actions: ['Audit'] });
  // kube-apiserver raises a webhook's code to 400 in the same way.
  const status: Status = { status: 'Failure', code: Math.max(meaning.code ?? 0, 400), message };
  review.deny(causes ? { ...status, details: { causes } } : status, violation);
}

/** As for a policy server that is down, the failurePolicy decides, in monitor mode too. */
function unanswered(review: Review, { description: hook, auditName }: WasmHook, error: Error): WasmResult {
  const message = `failed calling Wasm policy "${hook.name}": ${error.message}`;
  const canceled = review.context.signal?.aborted;
  if (hook.failurePolicy === 'Ignore' && !canceled) {
    review.annotate(`${auditName}/failed-open`, 'true');
    review.ignore(hook, message);
    return 'failed-open';
  }
  const status = {
    status: 'Failure',
    code: 500,
    reason: 'InternalError',
    message: `Internal error occurred: ${message}`,
  };
  review.deny(status, { hook, cause: 'error', message });
  return canceled ? 'canceled' : 'failed-closed';
}
