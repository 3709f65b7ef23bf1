// In Kyverno `resource.Post` creates anything. Here it only asks who may do what, which stores nothing.
import type { SubjectAccessReviewSpec } from '@usher/api';
import type { AuthorizerAnswer, AuthorizerQuestion } from '@usher/cel';
import type { JsonObject } from '@usher/json';

export const ONLY_ACCESS_REVIEWS =
  'resource.Post may only ask for authorization.k8s.io/v1 subjectaccessreviews or localsubjectaccessreviews';

export function isAccessReview(apiVersion: unknown, resource: unknown): boolean {
  return apiVersion === 'authorization.k8s.io/v1' && /^(local)?subjectaccessreviews$/.test(String(resource));
}

/** The review with its status. With a namespace, it may ask about no other. */
export function reviewAccess(
  target: { apiVersion: string; resource: string; namespace: string | undefined },
  review: JsonObject,
  authorize: (question: AuthorizerQuestion) => AuthorizerAnswer,
): JsonObject {
  if (!isAccessReview(target.apiVersion, target.resource)) throw new Error(ONLY_ACCESS_REVIEWS);
  const spec = (review.spec ?? {}) as SubjectAccessReviewSpec;
  const { user: username, uid, groups, extra, resourceAttributes, nonResourceAttributes } = spec;
  if (!resourceAttributes === !nonResourceAttributes)
    throw new Error('exactly one of nonResourceAttributes or resourceAttributes must be specified');
  if (!username && !groups?.length) throw new Error('at least one of user or group must be specified');
  const {
    group = '',
    resource = '',
    subresource = '',
    name = '',
    fieldSelector,
    labelSelector,
  } = resourceAttributes ?? {};
  const namespace = resourceAttributes?.namespace ?? target.namespace ?? '';
  if (target.namespace && (namespace !== target.namespace || nonResourceAttributes))
    throw new Error(`the review must be about the namespace ${target.namespace}`);

  const selectors = { fieldSelector: fieldSelector?.rawSelector, labelSelector: labelSelector?.rawSelector };
  const { allowed, reason, error } = authorize({
    user: { username, uid, groups, extra },
    verb: (resourceAttributes ?? nonResourceAttributes)?.verb ?? '',
    ...(resourceAttributes
      ? { resource: { group, resource, subresource, namespace, name, ...selectors } }
      : { path: nonResourceAttributes?.path ?? '' }),
  });
  return { ...review, status: { allowed, ...(reason && { reason }), ...(error && { evaluationError: error }) } };
}
