import type { WebhookCall, WebhookReply } from '@usher/api';
import { defineCall } from '@usher/bus';

export interface WebhookRequest extends WebhookCall {
  /** The configuration version that names the webhook. */
  readonly version: string;
}

/** From an evaluator to any one dispatcher. */
export const WEBHOOK_CALL = defineCall<WebhookRequest, WebhookReply>('usher.dispatch.webhook');
