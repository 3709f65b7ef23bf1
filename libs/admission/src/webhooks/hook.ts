import type { MutatingWebhook, ValidatingWebhook } from '@usher/manifests';
import type { WebhookName } from '@usher/api';
import type { Hook, StageSetup } from '../stage.ts';
import type { ReviewVersion } from './answer.ts';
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
  type: WebhookName['type'],
  setup: StageSetup,
  { callWebhook = noCaller, observeWebhook }: WebhookOptions,
): Promise<WebhookHook[]> {
  const mutating = type === 'mutating';
  const hooks: WebhookHook[] = [];
  for (const { metadata, webhooks = [] } of setup.configuration[`${type}Webhooks`]) {
    for (const webhook of webhooks as (ValidatingWebhook & Partial<MutatingWebhook>)[]) {
      const { name, rules, namespaceSelector, objectSelector, matchPolicy, timeoutSeconds } = webhook;
      const hook = setup.hook({
        plugin: mutating ? 'MutatingAdmissionWebhook' : 'ValidatingAdmissionWebhook',
        name,
        configuration: metadata.name,
        tier: 'static',
        failurePolicy: webhook.failurePolicy,
        match: { resourceRules: rules, namespaceSelector, objectSelector, matchPolicy },
        matchConditions: webhook.matchConditions,
        reinvocationPolicy: webhook.reinvocationPolicy,
        timeoutSeconds,
      });
      hooks.push({
        ...hook,
        target: { type, configuration: metadata.name, name },
        index: hooks.length,
        // Validation has made sure that one of the two is listed.
        version: webhook.admissionReviewVersions.find((each) => each === 'v1' || each === 'v1beta1')!,
        timeoutMs: timeoutSeconds * 1000,
        call: callWebhook,
        observe: observeWebhook?.(hook.description),
      });
      await setup.pause();
    }
  }
  return hooks;
}
