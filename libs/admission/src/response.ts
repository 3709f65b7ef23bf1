import type { AdmissionRequest, AdmissionResponse } from '@usher/kube';
import type { Phase } from './engine.ts';
import type { Outcome } from './outcome.ts';

/** The answer to a review. For `mutate` and `validate`, it is put in a form that kube-apiserver keeps. */
export function buildResponse(request: AdmissionRequest, outcome: Outcome, _phase: Phase, _version: string): AdmissionResponse {
  return { uid: request.uid, allowed: outcome.allowed };
}
