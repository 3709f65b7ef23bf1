import { isForSecret, type Review } from '@usher/admission';
import type { AdmissionRequest, Status } from '@usher/api';
import { stringifyJson, type JsonObject } from '@usher/json';
import type { WasmAnswer } from './calls.ts';
import { decide, type Meaning } from './decide.ts';
import type { WasmHook } from './hook.ts';
import type { WasmResult } from './ports.ts';

/** A call that has ended, but has not yet touched the review. */
export interface Invocation {
  readonly hook: WasmHook;
  readonly request: AdmissionRequest;
  readonly answer: WasmAnswer | Error;
  readonly seconds: number;
}

/** Policies that see the same request share its text. */
const texts = new WeakMap<AdmissionRequest, string>();

/** Kubewarden leaves null fields out, and Rego tells those from null ones. */
function textOf(request: AdmissionRequest): string {
  let text = texts.get(request);
  if (text === undefined) {
    text = stringifyJson(Object.fromEntries(Object.entries(request).filter(([, value]) => value !== null)));
    texts.set(request, text);
  }
  return text;
}

/** Never rejects. */
export async function invoke(review: Review, hook: WasmHook, request: AdmissionRequest): Promise<Invocation> {
  const started = performance.now();
  const timeoutMs = Math.min(hook.spec.timeoutSeconds * 1000, Math.floor(review.remainingMs()));
  let answer: WasmAnswer | Error;
  try {
    if (timeoutMs <= 0) throw new Error("the review's time has run out");
    const call = {
      policy: hook.description.name,
      request: textOf(request),
      timeoutMs,
      confidential: isForSecret(request),
    };
    answer = await hook.call(call, review.context);
  } catch (error) {
    answer = error instanceof Error ? error : new Error(String(error));
  }
  return { hook, request, answer, seconds: (performance.now() - started) / 1000 };
}

/** Records how a call ended. Gives the object if the policy has changed it. */
export function conclude(review: Review, { hook, request, answer, seconds }: Invocation): JsonObject | undefined {
  const observe = (result: WasmResult, message?: string): void =>
    hook.observe?.({ result, seconds, message, uid: request.uid });
  if (answer instanceof Error) return void observe(unanswered(review, hook, answer), answer.message);

  if ('accepted' in answer) {
    for (const warning of answer.warnings ?? []) review.warn(warning);
    for (const [key, value] of Object.entries(answer.auditAnnotations ?? {}))
      review.annotate(`${hook.auditName}/${key}`, value);
  }
  const meaning = decide(hook, answer, request.object ?? null);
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
  if (spec.mode === 'monitor') return void review.fail({ ...violation, actions: ['Audit'] });
  // kube-apiserver raises a webhook's code to 400 in the same way.
  const status: Status = { status: 'Failure', code: Math.max(meaning.code ?? 0, 400), message };
  review.deny(spec.message ? { ...status, details: { causes: [{ message: meaning.message }] } } : status, violation);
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
