import type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import { defineCall } from '@usher/bus';

/** One attempt. Match conditions, the cache and retries stay in the evaluator. */
export interface AuthorizerRequest {
  /** The configuration version that names the authorizer. */
  readonly version: string;
  readonly name: string;
  readonly spec: SubjectAccessReviewSpec;
}

export type AuthorizerReply =
  | { readonly status: SubjectAccessReviewStatus }
  | { readonly failure: { message: string; retryable?: boolean; timedOut?: boolean; retryAfterMs?: number } };

/** From an evaluator to any one dispatcher. */
export const AUTHORIZER_CALL = defineCall<AuthorizerRequest, AuthorizerReply>('usher.dispatch.authorizer');
