import type { HookDescription, ReviewContext } from '@usher/admission';
import type { Operation, WebhookCall, WebhookReply } from '@usher/api';

/**
 * Posts a review to a webhook. It must settle soon after `call.timeoutMs`, and when `context.signal` aborts.
 * A rejection counts as a failed call, so the webhook's failurePolicy decides.
 */
export type CallWebhook = (call: WebhookCall, context: ReviewContext) => Promise<WebhookReply>;

/** How one call ended. `bad-patch` is a patch that did not apply; `canceled`, a caller who hung up. */
export type WebhookResult = 'allowed' | 'denied' | 'failed-open' | 'failed-closed' | 'bad-patch' | 'canceled';

export interface WebhookSample {
  readonly result: WebhookResult;
  readonly operation: Operation;
  /** Upstream's `code` label, before it is capped. */
  readonly code: number;
  readonly seconds: number;
  /** Why the call failed. Left out for a Secret, since it may quote the webhook's answer. */
  readonly error?: string | undefined;
}

/** Called once per webhook while compiling. */
export type WebhookObserver = (hook: HookDescription) => (sample: WebhookSample) => void;

export interface WebhookOptions {
  /** Without one, every call fails. */
  readonly callWebhook?: CallWebhook;
  readonly observeWebhook?: WebhookObserver;
}
