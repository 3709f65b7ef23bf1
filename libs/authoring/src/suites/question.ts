import type { ResourceAttributes, SubjectAccessReviewSpec, UserInfo } from '@usher/api';

/** A case's `authorize`. */
export type Authorize = Omit<ResourceAttributes, 'labelSelector' | 'fieldSelector'> & {
  path?: string;
  labelSelector?: string;
  fieldSelector?: string;
};

/** The question as kube-apiserver would put it, or why there is none. */
export function questionOf(
  authorize: Authorize,
  { username, groups, extra }: UserInfo,
): SubjectAccessReviewSpec | string {
  const subject = { user: username, groups, extra };
  const { verb, path, labelSelector, fieldSelector, ...attributes } = authorize;
  if (path) {
    return Object.keys(authorize).length > 2
      ? 'path goes with verb alone'
      : { ...subject, nonResourceAttributes: { verb, path } };
  }
  if (!attributes.resource) return 'needs a resource or a path';
  const resourceAttributes = {
    version: 'v1',
    verb,
    ...attributes,
    ...(labelSelector && { labelSelector: { rawSelector: labelSelector } }),
    ...(fieldSelector && { fieldSelector: { rawSelector: fieldSelector } }),
  };
  return { ...subject, resourceAttributes };
}
