import type { ResourceAttributes, SubjectAccessReviewSpec } from '@usher/api';
import type { AuthorizationPolicy } from '@usher/dialects/usher';
import type { AuthorizerMetrics } from '../metrics.ts';

export const asking = (attributes: ResourceAttributes = {}, user = 'jane'): SubjectAccessReviewSpec => ({
  user,
  resourceAttributes: { verb: 'get', version: 'v1', resource: 'pods', ...attributes },
});

export const policy = (name: string, decision: 'Allow' | 'Deny', ...expressions: string[]): AuthorizationPolicy => ({
  apiVersion: 'usher/v1',
  kind: 'AuthorizationPolicy',
  metadata: { name },
  spec: {
    decision,
    reason: name,
    matchConditions: expressions.map((expression, i) => ({ name: `c${i}`, expression })),
  },
});

/** Metrics that append a word to `events`. */
export const recordInto = (events: string[], prefix = ''): AuthorizerMetrics => ({
  decided: (decision) => events.push(prefix + decision),
  called: (result) => events.push(prefix + result),
  failedOpen: (result) => events.push(`${prefix}open:${result}`),
  conditionsEvaluated: ({ excluded, erred }) => events.push(`${prefix}conditions:${excluded}:${erred}`),
});
