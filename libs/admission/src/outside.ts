// Look-ups that leave the cluster: registries, DNS and HTTP.
import type { OutsideQuestion, OutsideReply, OutsideTopic, OutsideTopics, Signer } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import { canonicalJson } from '@usher/json';
import { LRUCache } from 'lru-cache';
import { hash } from 'node:crypto';
import { remainingMs, type ReviewContext } from './context.ts';
import { LookupFailed } from './lookups.ts';
import type { Review } from './review.ts';
import { LeftOut } from './steps.ts';
import { answering, type Answerer, type Topic } from './topics.ts';

/** The question is at fault, such as an image that does not exist. No `failurePolicy` should excuse that. */
export class LookupRefused extends LookupFailed {}

/** Without a reply, the hook that asks is left out. */
export type OutsidePort = (
  question: OutsideQuestion,
  timeoutMs: number,
  context: ReviewContext,
) => MaybePromise<OutsideReply | undefined>;

/** Throws LookupFailed or LookupRefused when there is no answer. Call it inside `runSteps`. */
export interface OutsideLookups {
  <T extends OutsideTopic>(question: OutsideQuestion<T>): OutsideTopics[T]['answer'];
  prefetch(question: OutsideQuestion): void;
}

interface Asked {
  readonly question: OutsideQuestion;
  readonly timeoutSeconds: number;
}

/** The default timeout of a webhook. */
const DEFAULT_TIMEOUT_SECONDS = 10;
/** So that the other side's account of a timeout arrives before the review's deadline. */
const MARGIN_MS = 100;
/** In characters of JSON, for one configuration. A verdict on an image takes about 300. */
const KEPT_SIZE = 16 * 1024 * 1024;

/** A signer may hold a whole trusted root, and a policy asks with the same one every time. */
const signerKeys = new WeakMap<Signer, string>();

function keyOf(question: OutsideQuestion): string {
  if (question.topic !== 'signature') return canonicalJson(question);
  const { signer, image, predicateType = '' } = question;
  let key = signerKeys.get(signer);
  if (!key) signerKeys.set(signer, (key = hash('sha256', canonicalJson(signer), 'base64')));
  return `${key} ${predicateType.length} ${predicateType}${image}`;
}

const OUTSIDE_TOPIC: Topic<Asked, OutsideReply | undefined> = {
  name: 'outside',
  key: ({ question }) => keyOf(question),
};

/** For one configuration. It keeps each answer for as long as the reply allows. */
export function answeringOutside(port: OutsidePort): Answerer {
  const kept = new LRUCache<string, OutsideReply>({
    maxSize: KEPT_SIZE,
    sizeCalculation: (reply, key) => key.length + canonicalJson(reply).length,
  });
  return answering(OUTSIDE_TOPIC, ({ question, timeoutSeconds }, context) => {
    const key = keyOf(question);
    const known = kept.get(key);
    if (known) return known;
    const timeoutMs = Math.max(1, Math.floor(Math.min(timeoutSeconds * 1000, remainingMs(context) - MARGIN_MS)));
    const reply = port(question, timeoutMs, context);
    if (!(reply instanceof Promise)) return reply;
    return reply.then((given) => {
      if (given && 'answer' in given && given.keepMs) kept.set(key, given, { ttl: given.keepMs });
      return given;
    });
  });
}

const skipsOutside = ({ skipOutside, skipWebhooks }: ReviewContext): boolean => skipOutside ?? skipWebhooks ?? false;

export function outsideOf(review: Review, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS): OutsideLookups {
  const isSkipped = skipsOutside(review.context);
  const ask = (question: OutsideQuestion): unknown => {
    const reply = isSkipped ? undefined : review.lookups.ask(OUTSIDE_TOPIC, { question, timeoutSeconds });
    if (!reply) throw new LeftOut();
    if ('refused' in reply) throw new LookupRefused(reply.refused);
    return reply.answer;
  };
  ask.prefetch = (question: OutsideQuestion): void => {
    if (!isSkipped) review.lookups.prefetch(OUTSIDE_TOPIC, { question, timeoutSeconds });
  };
  return ask as OutsideLookups;
}
