import { internalError, isForSecret, type Review } from '@usher/admission';
import type { AdmissionRequest, Status, WebhookFailure } from '@usher/api';
import { stringifyJson } from '@usher/json';
import { readAnswer, type Answer } from './answer.ts';
import type { WebhookHook } from './hook.ts';
import type { WebhookResult } from './ports.ts';

const AUDIT_KEY = /^[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const CONTROL_CHARACTER = /\p{Cc}/u;

/** One call of one webhook, and the ways in which it can end. Exactly one of them is recorded. */
export class Invocation {
  readonly #review: Review;
  readonly #hook: WebhookHook;
  readonly #failedOpenKey: string;
  readonly #started = performance.now();

  constructor(review: Review, hook: WebhookHook, failedOpenKey: string) {
    this.#review = review;
    this.#hook = hook;
    this.#failedOpenKey = failedOpenKey;
  }

  /** Calls the webhook. Gives its answer if it allows the request; any other ending has then been recorded. */
  async ask(request: AdmissionRequest): Promise<Answer | undefined> {
    const answer = await this.#exchange(request).catch((error: Error) => failure(error.message));
    if ('error' in answer) return void this.failed(answer);

    for (const [key, value] of Object.entries(answer.auditAnnotations)) {
      if (AUDIT_KEY.test(key)) this.#review.annotate(`${this.#hook.target.name}/${key}`, value);
    }
    for (const warning of answer.warnings) if (!CONTROL_CHARACTER.test(warning)) this.#review.warn(warning);
    return answer.allowed ? answer : void this.#denied(answer.status);
  }

  allowed(): void {
    this.#observe('allowed', 200);
  }

  /** The call brought no usable answer, so the failurePolicy decides. */
  failed({ error, code }: WebhookFailure): void {
    const { description: hook } = this.#hook;
    const message = `failed calling webhook "${hook.name}": ${error}`;
    if (this.#review.context.signal?.aborted) {
      // Nobody will read the answer. Denying ends the chain.
      this.#observe('canceled', code);
      this.#refuse(message);
    } else if (hook.failurePolicy === 'Ignore') {
      this.#observe('failed-open', code, error);
      this.#review.annotate(this.#failedOpenKey, hook.name);
      this.#review.ignore(hook, message);
    } else {
      this.#observe('failed-closed', code, error);
      this.#refuse(message);
    }
  }

  /** Upstream refuses the request for this whatever the failurePolicy. */
  badPatch(message: string): void {
    this.#observe('bad-patch', 0, message);
    this.#refuse(message);
  }

  async #exchange(request: AdmissionRequest): Promise<Answer | WebhookFailure> {
    const { target, version, call } = this.#hook;
    const { context } = this.#review;
    const timeoutMs = Math.min(this.#hook.timeoutMs, Math.floor(this.#review.remainingMs()));
    if (context.signal?.aborted) return failure('context canceled');
    if (timeoutMs <= 0) return failure('context deadline exceeded');

    const uid = crypto.randomUUID();
    const body = stringifyJson({
      kind: 'AdmissionReview',
      apiVersion: `admission.k8s.io/${version}`,
      request: { ...request, uid },
    });
    const reply = await call({ ...target, body, timeoutMs }, context);
    return 'error' in reply ? reply : readAnswer(reply.body, { uid, version, mutating: target.type === 'mutating' });
  }

  #denied(status: Status): void {
    const { description: hook } = this.#hook;
    const words = status.message || status.reason;
    const code = Math.max(status.code ?? 0, 400);
    const message = `admission webhook "${hook.name}" denied the request${words ? `: ${words}` : ' without explanation'}`;
    this.#observe('denied', code);
    this.#review.deny(
      { ...status, status: 'Failure', code, message },
      { hook, cause: 'verdict', message: words ?? message },
    );
  }

  #refuse(message: string): void {
    this.#review.deny(internalError(message), { hook: this.#hook.description, cause: 'error', message });
  }

  #observe(result: WebhookResult, code: number, error?: string): void {
    const { request } = this.#review;
    const seconds = (performance.now() - this.#started) / 1000;
    this.#hook.observe?.({
      result,
      code,
      seconds,
      operation: request.operation,
      error: isForSecret(request) ? undefined : error,
    });
  }
}

function failure(reason: string): WebhookFailure {
  return { error: `failed to call webhook: ${reason}`, code: 503 };
}
