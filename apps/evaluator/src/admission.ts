import {
  buildResponse,
  InvalidReviewError,
  readReview,
  type IncomingReview,
  type Decision,
  type Phase,
} from '@usher/admission';
import type { DecisionLog, SecretSight } from '@usher/decisions';
import { stringifyJson, type Json } from '@usher/json';
import { annotateSpan, refusal, type Exchange, type Reply } from '@usher/service';
import type { Logger } from 'pino';
import type { Engines } from './compiler.ts';
import { Patience } from './deadline.ts';
import { isLarge, readerOfLarge } from './large-bodies.ts';
import type { Recorder } from './recording.ts';

export type AnswerAdmission = (exchange: Exchange, engines: Engines, version: string) => Reply | Promise<Reply>;

/** Names the request and who refused it. Messages are left out: a policy may quote a Secret in one. */
function summary({ request }: IncomingReview, decision: Decision, version: string): Record<string, string | undefined> {
  const { uid, operation, resource, namespace, name } = request;
  const hook = decision.hooks.find(({ action }) => action === 'deny')?.hook?.name;
  return {
    uid,
    version,
    operation,
    resource: resource.resource,
    namespace,
    name,
    user: request.userInfo?.username,
    hook,
  };
}

function unreadable(error: unknown, version: string): Reply {
  if (error instanceof SyntaxError) return refusal(400, `the body cannot be read: ${error.message}`, version);
  throw error;
}

export function admissionRoute(
  phase: Phase,
  log: Logger,
  decisions: DecisionLog | undefined,
  recorder: Recorder | undefined,
): AnswerAdmission {
  function conclude(review: IncomingReview, decision: Decision, version: string, secrets: SecretSight): Reply {
    const { apiVersion, kind, request } = review;
    const result = decision.allowed ? 'allowed' : 'denied';
    const level = decision.allowed ? 'debug' : 'info';
    if (log.isLevelEnabled(level)) log[level](summary(review, decision, version), result);
    annotateSpan(() => ({ 'usher.request.uid': request.uid, 'usher.config.version': version, 'usher.result': result }));
    recorder?.record(request, phase);
    decisions?.admission(request, decision, phase, version, secrets);
    const response = buildResponse(request, decision, phase, version);
    return { status: 200, body: stringifyJson({ apiVersion, kind, response }), version, result };
  }

  function judge(body: Json, patience: Patience, engines: Engines, version: string): Reply | Promise<Reply> {
    let review: IncomingReview;
    try {
      review = readReview(body);
    } catch (error) {
      if (error instanceof InvalidReviewError) return refusal(400, error.message, version);
      throw error;
    }
    const decision = engines.admission.review(review.request, phase, patience);
    const secrets = (): SecretSight => (patience.sawSecret ? 'all' : engines.guestsReadSecrets ? 'guests' : 'none');
    if (decision instanceof Promise) return decision.then((late) => conclude(review, late, version, secrets()));
    return conclude(review, decision, version, secrets());
  }

  return (exchange, engines, version) => {
    const answer = (read: () => Json): Reply | Promise<Reply> => {
      let body: Json;
      try {
        body = read();
      } catch (error) {
        return unreadable(error, version);
      }
      return judge(body, new Patience(exchange), engines, version);
    };
    if (!isLarge(exchange)) return answer(() => exchange.body.json());
    return readerOfLarge(exchange).then(answer, (error: unknown) => unreadable(error, version));
  };
}
