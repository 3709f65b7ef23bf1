import type { SubjectAccessReviewSpec, SubjectAccessReviewStatus } from '@usher/api';
import { withTimeout } from '@usher/basics';
import type { ApiClient } from '@usher/kube';
import type { Chain, ChainContext } from './chain.ts';
import { canonicalSpec } from './question.ts';
import { statusOf } from './verdict.ts';

const REVIEWS = { group: 'authorization.k8s.io', version: 'v1', resource: 'subjectaccessreviews' };
/** An admission webhook's default timeout. */
const DEFAULT_TIMEOUT_MS = 10_000;

export type AccessCheck = (
  spec: SubjectAccessReviewSpec,
  context?: ChainContext,
) => SubjectAccessReviewStatus | Promise<SubjectAccessReviewStatus>;

type Reviewer = Pick<ApiClient, 'create'>;

/** Answers CEL's `authorizer`: the cluster does when there is one, and otherwise the chain. A failure is a status. */
export function accessCheck(chain: Chain, cluster?: Reviewer): AccessCheck {
  if (cluster) return (spec, context = {}) => askCluster(cluster, spec, context);
  if (chain.empty) {
    const evaluationError = 'there is no authorizer: Usher has no cluster, authorization policy or webhook authorizer';
    return () => ({ allowed: false, evaluationError });
  }
  return (spec, context) => {
    const verdict = chain.authorize(spec, context);
    return verdict instanceof Promise ? verdict.then(statusOf) : statusOf(verdict);
  };
}

async function askCluster(
  cluster: Reviewer,
  spec: SubjectAccessReviewSpec,
  { deadline, signal: parent }: ChainContext,
): Promise<SubjectAccessReviewStatus> {
  const left = deadline === undefined ? DEFAULT_TIMEOUT_MS : Math.max(Math.ceil(deadline - performance.now()), 0);
  // The server would report an unparsable rawSelector as an error, where its own CEL only ignores the selector.
  const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview', spec: canonicalSpec(spec) };
  try {
    const { status } = await withTimeout(left, parent, (signal) => cluster.create(REVIEWS, review, { signal }));
    const answer = status as unknown as SubjectAccessReviewStatus;
    return { ...answer, allowed: answer.allowed === true };
  } catch (error) {
    return { allowed: false, evaluationError: `the cluster could not be asked: ${(error as Error).message}` };
  }
}
