import { loadMergeSchemas } from '@usher/patch';
import type { StagePair, StageSetup } from '../stage.ts';
import { compileHooks, type WebhookHook } from './hook.ts';
import { runMutating } from './mutating.ts';
import type { WebhookOptions } from './ports.ts';
import { runValidating } from './validating.ts';

export async function compileWebhookStages(
  setup: StageSetup,
  options: WebhookOptions,
): Promise<StagePair<WebhookHook>> {
  const mutating = await compileHooks('mutating', setup, options);
  const validating = await compileHooks('validating', setup, options);
  // A stage without hooks is never run.
  const schemas = mutating.length > 0 ? await loadMergeSchemas() : undefined;
  return {
    mutating: { hooks: mutating, run: (review, candidates) => runMutating(review, candidates, schemas!) },
    validating: { hooks: validating, run: runValidating },
  };
}
