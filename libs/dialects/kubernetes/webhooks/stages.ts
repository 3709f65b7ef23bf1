import type { Stage, StageSetup } from '@usher/admission';
import type { Resource } from '@usher/manifests';
import { loadMergeSchemas } from '@usher/patch';
import { compileHooks, type WebhookHook } from './hook.ts';
import { runMutating } from './mutating.ts';
import type { WebhookOptions } from './ports.ts';
import { runValidating } from './validating.ts';

export async function compileWebhookStages(
  resources: readonly Resource[],
  setup: StageSetup<WebhookOptions>,
): Promise<Stage<WebhookHook>[]> {
  const mutating = await compileHooks(resources, 'mutating', setup);
  const validating = await compileHooks(resources, 'validating', setup);
  // A stage without hooks is never run.
  const schemas = mutating.length > 0 ? await loadMergeSchemas() : undefined;
  return [
    {
      name: 'MutatingAdmissionWebhook',
      phase: 'mutate',
      place: 'webhooks',
      units: mutating,
      run: (review, candidates) => runMutating(review, candidates, schemas!),
    },
    { name: 'ValidatingAdmissionWebhook', phase: 'validate', place: 'webhooks', units: validating, run: runValidating },
  ];
}
