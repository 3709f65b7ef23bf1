export { compileChain, type AuthorizationSource, type Chain, type ChainContext, type ChainOptions } from './chain.ts';
export type { Clock } from './clock.ts';
export { accessCheck, type AccessCheck } from './cluster-authorizer.ts';
export type { AuthorizerMetrics, CallResult, MetricsFactory } from './metrics.ts';
export { reachOf, type Reach } from './reach.ts';
export { DEFAULT_RETRY_BACKOFF, type RetryBackoff } from './retry.ts';
export {
  CallError,
  failureOf,
  openReviewClient,
  type Attempt,
  type CallFailure,
  type HttpsReviewClient,
  type ReviewClient,
} from './review-client.ts';
export { InvalidAccessReviewError, readAccessReview, writeAnswer, type ReviewVersion } from './review.ts';
export { readFromCluster, type ReadStored } from './stored-objects.ts';
export { deniers, statusOf, type Decision, type Verdict } from './verdict.ts';
export { WebhookAuthorizer, type Cancellation, type Rules, type WebhookAuthorizerOptions } from './webhook.ts';
export type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
export { parseKubeconfig } from '@usher/kube';
