import {
  accessCheck,
  compileChain,
  deniers,
  InvalidAccessReviewError,
  readAccessReview,
  readFromCluster,
  statusOf,
  writeAnswer,
  type AccessCheck,
  type AuthorizationSource,
  type ChainContext,
  type ReviewClient,
  type Verdict,
} from '@usher/authorization';
import type { DecisionLog } from '@usher/decisions';
import type { ApiClient } from '@usher/kube';
import { refusal, type Reply, type ServiceContext } from '@usher/service';
import { authorizationMetrics } from './metrics.ts';
import { throughDispatcher } from './remote.ts';

/** A broken authorizer fails every request, and one line a second says as much as thousands. */
const LOG_EVERY_MS = 1000;
const RESULTS = { Allow: 'allowed', Deny: 'denied', NoOpinion: 'no-opinion' } as const;

/** The authorization part of one version. Its caches go when it does, and it holds nothing that needs closing. */
export interface Authorization {
  /** Answers `POST /authorize`. Not a promise for a local or a cached answer. */
  answer(body: string, context: ChainContext, decisions?: DecisionLog): Reply | Promise<Reply>;
  /** Admission's `authorize` port. */
  readonly authorize: AccessCheck;
}

type AccessReview = ReturnType<typeof readAccessReview>;

export type CompileAuthorization = (configuration: AuthorizationSource, version: string) => Promise<Authorization>;

/** Called once for an evaluator. The result is called for each version. */
export async function authorizationCompiler(
  { bus, log, registry }: Pick<ServiceContext, 'bus' | 'log' | 'registry'>,
  cluster: ApiClient | undefined,
): Promise<CompileAuthorization> {
  const metrics = await authorizationMetrics(registry);
  const readStored = cluster && readFromCluster(cluster);
  let quietUntil = 0;

  return async (configuration, version) => {
    const clientFor = (name: string): ReviewClient => throughDispatcher(bus, version, name);
    const chain = await compileChain(configuration, { clientFor, readStored, metrics });
    for (const policy of cluster ? [] : chain.readersOfOldObject) {
      log.warn({ policy }, 'with no --kubeconfig or --in-cluster, each read of oldObject fails: a Deny then denies');
    }

    const reply = ({ version: wire, spec }: AccessReview, verdict: Verdict, decisions?: DecisionLog): Reply => {
      if (verdict.decision === 'Deny') {
        const [evaluation, message] = [
          verdict.error ? 'error' : 'failed',
          verdict.reason || verdict.error?.message,
        ] as const;
        decisions?.accessDenied(spec, { hook: deniers.get(verdict), evaluation, action: 'deny', message }, version);
      }
      if (verdict.error && performance.now() >= quietUntil) {
        quietUntil = performance.now() + LOG_EVERY_MS;
        log.warn({ version, decision: verdict.decision, cause: verdict.error.message }, 'an authorizer failed');
      }
      return { status: 200, body: writeAnswer(wire, statusOf(verdict)), version, result: RESULTS[verdict.decision] };
    };

    return {
      authorize: accessCheck(chain, cluster),
      answer(body, context, decisions) {
        try {
          const review = readAccessReview(body);
          const verdict = chain.authorize(review.spec, context);
          if (verdict instanceof Promise) return verdict.then((late) => reply(review, late, decisions));
          return reply(review, verdict, decisions);
        } catch (error) {
          if (error instanceof InvalidAccessReviewError) return refusal(400, error.message, version);
          throw error;
        }
      },
    };
  };
}
