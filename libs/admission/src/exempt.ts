import type { AdmissionRequest, GroupVersionResource } from '@usher/api';
import { STATIC_SUFFIX } from '@usher/manifests';
import type { Review } from './review.ts';
import { forbidden, nameOf, refusal } from './statuses.ts';

const REVIEWS = new Map([
  ['tokenreviews', 'authentication.k8s.io'],
  ['selfsubjectreviews', 'authentication.k8s.io'],
  ['subjectaccessreviews', 'authorization.k8s.io'],
  ['localsubjectaccessreviews', 'authorization.k8s.io'],
  ['selfsubjectaccessreviews', 'authorization.k8s.io'],
  ['selfsubjectrulesreviews', 'authorization.k8s.io'],
]);

/** Reviews store nothing, and authentication depends on them. No hook sees them. */
export function isReview({ group, resource }: GroupVersionResource): boolean {
  return REVIEWS.get(resource) === group;
}

/** For requests that are `isAdmissionConfiguration`. */
export function refuseReservedName(review: Review): void {
  const request: AdmissionRequest = review.current;
  if (request.operation !== 'CREATE' || !nameOf(request).endsWith(STATIC_SUFFIX)) return;
  const message = `names that end with "${STATIC_SUFFIX}" are reserved for static manifests`;
  review.deny(forbidden(request, message), { cause: 'verdict', message });
}

export function refuseWithoutApiTier(review: Review): void {
  const message =
    "the cluster's own admission policies have not been loaded yet, and one of them may match this request";
  review.deny(refusal(review.current, 503, 'ServiceUnavailable', message), { cause: 'error', message });
}
