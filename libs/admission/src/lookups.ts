import type { KubeObject, SubjectAccessReviewSpec } from '@usher/api';
import { abortable, messageOf, withTimeout, type MaybePromise } from '@usher/basics';
import { Suspension, type AuthorizerAnswer, type AuthorizerQuestion } from '@usher/cel';
import { canonicalJson } from '@usher/json';
import { remainingMs, type ReviewContext } from './context.ts';
import { ACCESS_TOPIC, DEFINITION_TOPIC, NAMESPACE_TOPIC, type Answerer, type Topic } from './topics.ts';

/** A port gave no answer. The hook that needed one follows its failurePolicy. */
export class LookupFailed extends Error {}

export class NamespaceNotFound extends Error {
  constructor(name: string) {
    super(`namespaces "${name}" not found`);
  }
}

/** kube-apiserver waits no longer for a webhook, so this bounds a lookup whose caller set no deadline. */
const LONGEST_WAIT_MS = 30_000;

export type Answerers = ReadonlyMap<string, Answerer>;

/**
 * What one request has learnt from outside. Each question is asked once, so every hook sees the same answer.
 * A method whose answer is not there yet throws a Suspension; the replay then finds the answer.
 */
export class Lookups {
  readonly #answerers: Answerers;
  readonly #context: ReviewContext;
  readonly #answers = new Map<string, unknown>();

  constructor(answerers: Answerers, context: ReviewContext) {
    this.#answerers = answerers;
    this.#context = context;
  }

  /** Throws LookupFailed when there is no answer. */
  ask<Question, Answer>(topic: Topic<Question, Answer>, question: Question): Answer {
    const answer = this.#awaited(topic, question);
    if (answer instanceof LookupFailed) throw answer;
    return answer;
  }

  /** Starts a look-up that will be asked for, so that it waits beside others. */
  prefetch<Question>(topic: Topic<Question, unknown>, question: Question): void {
    this.#begun(topic, question);
  }

  namespace(name: string): KubeObject {
    const found = this.#awaited(NAMESPACE_TOPIC, name);
    if (found instanceof LookupFailed) throw new LookupFailed(`failed to read namespace "${name}": ${found.message}`);
    if (!found) throw new NamespaceNotFound(name);
    return found;
  }

  definition(group: string, resource: string): KubeObject | undefined {
    const found = this.#awaited(DEFINITION_TOPIC, { group, resource });
    if (found instanceof LookupFailed) {
      throw new LookupFailed(`failed to read CustomResourceDefinition "${resource}.${group}": ${found.message}`);
    }
    return found;
  }

  authorize(question: AuthorizerQuestion): AuthorizerAnswer {
    const status = this.#awaited(ACCESS_TOPIC, accessReviewOf(question));
    if (status instanceof LookupFailed) return { allowed: false, error: status.message };
    return { allowed: status.allowed, reason: status.reason, error: status.evaluationError || undefined };
  }

  #awaited<Question, Answer>(topic: Topic<Question, Answer>, question: Question): Answer | LookupFailed {
    const answer = this.#begun(topic, question);
    if (answer instanceof Suspension) throw answer;
    return answer as Answer | LookupFailed;
  }

  #begun<Question>(topic: Topic<Question, unknown>, question: Question): unknown {
    const answerer = this.#answerers.get(topic.name);
    if (!answerer) return new LookupFailed(`no ${topic.name} is configured`);
    const key = `${topic.name} ${topic.key?.(question) ?? canonicalJson(question)}`;
    if (!this.#answers.has(key)) {
      this.#answers.set(
        key,
        this.#start(key, () => answerer.answer(question as never, this.#context)),
      );
    }
    return this.#answers.get(key);
  }

  #start<T>(key: string, ask: () => MaybePromise<T>): T | LookupFailed | Suspension {
    const failure = (thrown: unknown): LookupFailed => new LookupFailed(messageOf(thrown));
    let answer: MaybePromise<T>;
    try {
      answer = ask();
    } catch (thrown) {
      return failure(thrown);
    }
    if (!(answer instanceof Promise)) return answer;
    const pending: Promise<T> = answer;
    // Nothing listens to `pending` if the caller has already hung up.
    pending.catch(() => {});
    const limit = Math.ceil(Math.min(remainingMs(this.#context), LONGEST_WAIT_MS));
    const bounded = withTimeout(limit, this.#context.signal, (signal) => abortable(pending, signal));
    return new Suspension(bounded.catch(failure).then((result) => this.#answers.set(key, result)));
  }
}

function accessReviewOf({ user, verb, path, resource }: AuthorizerQuestion): SubjectAccessReviewSpec {
  const subject = { user: user.username, uid: user.uid, groups: user.groups, extra: user.extra };
  if (!resource) return withoutEmpty({ ...subject, nonResourceAttributes: withoutEmpty({ path, verb }) });
  const resourceAttributes = withoutEmpty({
    ...resource,
    verb,
    version: '*',
    fieldSelector: resource.fieldSelector && { rawSelector: resource.fieldSelector },
    labelSelector: resource.labelSelector && { rawSelector: resource.labelSelector },
  });
  return withoutEmpty({ ...subject, resourceAttributes });
}

/** Go leaves empty fields out, and `has()` in an authorizer's conditions can tell. */
function withoutEmpty<T>(fields: object): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value)) as T;
}
