export type CallResult = 'success' | 'error' | 'timeout' | 'canceled';

/** What upstream counts for one authorizer. */
export interface AuthorizerMetrics {
  /** A chain ended with this authorizer's decision. */
  decided?(decision: 'allowed' | 'denied'): void;
  /** One attempt to call a webhook. */
  called?(result: CallResult, seconds: number): void;
  /** A failed call became no opinion. */
  failedOpen?(result: CallResult): void;
  /** A webhook's match conditions were evaluated. One may err while another excludes the request. */
  conditionsEvaluated?(outcome: { excluded: boolean; erred: boolean }, seconds: number): void;
}

/** Called once for each authorizer of a chain. `type` is `Webhook`, or a local rule's kind. */
export type MetricsFactory = (type: string, name: string) => AuthorizerMetrics;
