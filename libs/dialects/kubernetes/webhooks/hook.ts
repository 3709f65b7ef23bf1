import { timing, type Hook, type StageSetup } from '@usher/admission';
import type { WebhookName } from '@usher/api';
import type { Resource } from '@usher/manifests';
import type { ReviewVersion } from './answer.ts';
import { describeWebhook, webhooksOf } from './describe.ts';
import type { CallWebhook, WebhookOptions, WebhookSample } from './ports.ts';

export interface WebhookHook extends Hook {
  readonly target: WebhookName;
  /** Its place among all webhooks of its type. */
  readonly index: number;
  readonly version: ReviewVersion;
  readonly timeoutMs: number;
  readonly call: CallWebhook;
  readonly observe: ((sample: WebhookSample) => void) | undefined;
}

const noCaller: CallWebhook = () => Promise.reject(new Error('this command calls no webhooks'));

export async function compileHooks(
  resources: readonly Resource[],
  type: WebhookName['type'],
  setup: StageSetup<WebhookOptions>,
): Promise<WebhookHook[]> {
  const { callWebhook = noCaller, observeWebhook } = setup.options;
  const hooks: WebhookHook[] = [];
  for (const webhook of webhooksOf(resources, type)) {
    const hook = setup.hook(describeWebhook(webhook));
    hooks.push({
      ...hook,
      target: webhook.target,
      index: hooks.length,
      // Validation has made sure that one of the two is listed.
      version: webhook.written.admissionReviewVersions.find((each) => each === 'v1' || each === 'v1beta1')!,
      timeoutMs: webhook.written.timeoutSeconds * 1000,
      call: callWebhook,
      observe: timing(hook.activity, observeWebhook?.(hook.description)),
    });
    await setup.pause();
  }
  return hooks;
}
