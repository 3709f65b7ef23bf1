import { Suspension, type AuthorizerAnswer, type AuthorizerQuestion } from '@usher/cel';
import { canonicalJson } from '@usher/json';
import { noCluster, type KubeObject, type SubjectAccessReviewSpec } from '@usher/api';
import { abortable, messageOf, withTimeout } from '@usher/basics';
import type { AdmissionOptions } from './ports.ts';
import type { MaybePromise, ReviewContext } from './stage.ts';

/** A port gave no answer. The hook that needed one follows its failurePolicy. */
export class LookupFailed extends Error {}

export class NamespaceNotFound extends Error {
  constructor(name: string) {
    super(`namespaces "${name}" not found`);
  }
}

/** kube-apiserver waits no longer for a webhook, so this bounds a lookup whose caller set no deadline. */
const LONGEST_WAIT_MS = 30_000;

export function remainingMs({ deadline }: ReviewContext): number {
  return deadline === undefined ? Infinity : Math.max(0, deadline - performance.now());
}

/**
 * What one request has learnt from outside. Each question is asked once, so every hook sees the same answer.
 * A method whose answer is not there yet throws a Suspension; the replay then finds the answer.
 */
export class Lookups {
  readonly #options: AdmissionOptions;
  readonly #context: ReviewContext;
  readonly #answers = new Map<string, unknown>();

  constructor(options: AdmissionOptions, context: ReviewContext) {
    this.#options = options;
    this.#context = context;
  }

  /** A request has one namespace and one resource, so neither needs to be in the key. */
  namespace(name: string): KubeObject {
    const found = this.#ask('namespace', () => (this.#options.cluster ?? noCluster).namespace(name));
    if (found instanceof LookupFailed) throw new LookupFailed(`failed to read namespace "${name}": ${found.message}`);
    if (!found) throw new NamespaceNotFound(name);
    return found;
  }

  definition(group: string, resource: string): KubeObject | undefined {
    const found = this.#ask('definition', () => this.#options.cluster?.definition(group, resource));
    if (found instanceof LookupFailed) {
      throw new LookupFailed(`failed to read CustomResourceDefinition "${resource}.${group}": ${found.message}`);
    }
    return found;
  }

  authorize(question: AuthorizerQuestion): AuthorizerAnswer {
    const { authorize } = this.#options;
    if (!authorize) return { allowed: false, error: 'no authorizer is configured' };
    const status = this.#ask(canonicalJson(question), () => authorize(accessReviewOf(question), this.#context));
    if (status instanceof LookupFailed) return { allowed: false, error: status.message };
    return { allowed: status.allowed, reason: status.reason, error: status.evaluationError || undefined };
  }

  #ask<T>(key: string, ask: () => MaybePromise<T>): T | LookupFailed {
    if (!this.#answers.has(key)) this.#answers.set(key, this.#start(key, ask));
    const answer = this.#answers.get(key);
    if (answer instanceof Suspension) throw answer;
    return answer as T | LookupFailed;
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
