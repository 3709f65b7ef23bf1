import type { AdmissionRequest } from '@usher/kube';
import type { Configuration } from '@usher/manifests';
import type { HookDescription } from './hooks.ts';
import type { Outcome } from './outcome.ts';
import type { AdmissionOptions } from './ports.ts';
import type { MaybePromise, ReviewContext } from './stage.ts';

/** `mutate` and `validate` are the halves of the chain; `admit` is both. */
export type Phase = 'mutate' | 'validate' | 'admit';

export interface AdmissionEngine {
  /** Every loaded hook, in the order of the chain. */
  readonly hooks: readonly HookDescription[];
  /** A promise only if something must wait. An exception is Usher's own fault: answer it with a 5xx. */
  review(request: AdmissionRequest, phase: Phase, context?: ReviewContext): MaybePromise<Outcome>;
}

export function compileAdmission(_configuration: Configuration, _options: AdmissionOptions = {}): Promise<AdmissionEngine> {
  return Promise.reject(new Error('the admission chain is not built yet'));
}
