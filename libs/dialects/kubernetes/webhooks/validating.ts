import type { Review } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import type { WebhookHook } from './hook.ts';
import { Invocation } from './invocation.ts';

/** Selects every webhook first, then calls them together and awaits all. The refusal that arrives first is the answer. */
export async function runValidating(review: Review, hooks: readonly WebhookHook[]): Promise<void> {
  const selected: [WebhookHook, AdmissionRequest][] = [];
  for (const hook of hooks) {
    const match = await hook.match(review);
    if (match.type === 'denied') return;
    if (match.type === 'matched') selected.push([hook, match.request]);
  }
  await Promise.all(
    selected.map(async ([hook, request], index) => {
      const failedOpenKey = `failed-open.validating.webhook.admission.k8s.io/round_0_index_${index}`;
      const invocation = new Invocation(review, hook, failedOpenKey);
      if (await invocation.ask(request)) invocation.allowed();
    }),
  );
}
