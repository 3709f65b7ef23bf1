import type { SubjectAccessReviewSpec } from '@usher/api';
import { abortable } from '@usher/basics';
import { readKubeconfig, type Kubeconfig } from '@usher/kube';
import { LRUCache } from 'lru-cache';
import { isTimeout, systemClock, type Clock } from './clock.ts';
import { compileConditions, evaluateConditions, type Condition } from './conditions.ts';
import type { AuthorizerMetrics } from './metrics.ts';
import { Question } from './question.ts';
import { askWithRetries, DEFAULT_RETRY_BACKOFF, type Caller, type RetryBackoff } from './retry.ts';
import { failureOf, openReviewClient, type CallFailure, type ReviewClient } from './review-client.ts';
import type { ReviewVersion } from './review.ts';
import { asError, joinErrors, NO_OPINION, verdictOf, type Verdict } from './verdict.ts';

/** Upstream's size, for each authorizer. */
const CACHE_ENTRIES = 8192;

export interface WebhookAuthorizerOptions {
  /** Names it in errors. */
  readonly name: string;
  /** The decision when a call or a match condition fails. */
  readonly decisionOnError: 'Deny' | 'NoOpinion';
  /** How long an allowing answer is remembered: 5 minutes by default, and 0 turns that off. */
  readonly authorizedTtlMs?: number;
  /** The same for any other answer: 30 s by default. */
  readonly unauthorizedTtlMs?: number;
  /** For each attempt: 30 s by default. */
  readonly timeoutMs?: number;
  readonly retryBackoff?: RetryBackoff;
  /** CEL over `request`. Unless all hold, the webhook is not asked. */
  readonly matchConditions?: readonly { readonly expression: string }[];
  readonly metrics?: AuthorizerMetrics;
  readonly clock?: Clock;
}

export interface Cancellation {
  /** Read only when something must wait, so a getter may make it on demand. */
  readonly signal?: AbortSignal;
}

export interface Rules {
  readonly resourceRules: never[];
  readonly nonResourceRules: never[];
  readonly incomplete: true;
  readonly error: Error;
}

/** One call, shared by everyone who asks the same question while it lasts. */
interface Flight {
  readonly verdict: Promise<Verdict>;
  readonly controller: AbortController;
  waiters: number;
  lastFailure?: CallFailure;
}

/** Asks a remote authorizer as kube-apiserver does: match conditions, then the cache, then a call with retries. */
export class WebhookAuthorizer {
  readonly name: string;
  readonly #options: WebhookAuthorizerOptions;
  readonly #caller: Caller;
  readonly #conditions: Condition[];
  readonly #cache = new LRUCache<string, { verdict: Verdict; expiresAt: number }>({ max: CACHE_ENTRIES });
  readonly #flights = new Map<string, Flight>();
  #closeClient: (() => Promise<void>) | undefined;

  /** Throws when a match condition does not compile. */
  constructor(client: ReviewClient, options: WebhookAuthorizerOptions) {
    const { timeoutMs = 30_000, retryBackoff = DEFAULT_RETRY_BACKOFF, clock = systemClock, metrics = {} } = options;
    this.name = options.name;
    this.#options = options;
    this.#caller = { client, timeoutMs, backoff: retryBackoff, clock, metrics };
    this.#conditions = compileConditions('authorizerCondition', options.matchConditions ?? []);
  }

  /** Calls the server of the current context, which must be HTTPS. Takes a file's path, or a parsed kubeconfig. */
  static async fromKubeconfig(
    kubeconfig: string | Kubeconfig,
    options: WebhookAuthorizerOptions & { readonly version: ReviewVersion },
  ): Promise<WebhookAuthorizer> {
    const parsed = typeof kubeconfig === 'string' ? await readKubeconfig(kubeconfig) : kubeconfig;
    const { ask, close } = await openReviewClient(parsed.connection(), options.version);
    const authorizer = new WebhookAuthorizer(ask, options);
    authorizer.#closeClient = close;
    return authorizer;
  }

  /** A failure or a cancellation does not reject: it gives the decision on error, with the error. */
  async authorize(spec: SubjectAccessReviewSpec, cancellation: Cancellation = {}): Promise<Verdict> {
    return this.decide(new Question(spec), cancellation);
  }

  /** `authorize` for a chain: not a promise unless the webhook must be called. */
  decide(question: Question, cancellation: Cancellation): Verdict | Promise<Verdict> {
    const unmatched = this.#conditions.length ? this.#match(question) : undefined;
    if (unmatched) return unmatched;
    const cached = this.#cache.get(question.key);
    if (cached && this.#caller.clock.now() < cached.expiresAt) return cached.verdict;
    return this.#wait(question, cancellation.signal);
  }

  /** A webhook can only be asked about one request at a time, so no list of a user's rules can be complete. */
  rulesFor(_user?: Pick<SubjectAccessReviewSpec, 'user' | 'uid' | 'groups' | 'extra'>, _namespace?: string): Rules {
    const error = new Error('webhook authorizer does not support user rule resolution');
    return { resourceRules: [], nonResourceRules: [], incomplete: true, error };
  }

  /** Ends the connections that `fromKubeconfig` opened. */
  async close(): Promise<void> {
    await this.#closeClient?.();
  }

  /** The verdict, if the conditions settle it. */
  #match({ request }: Question): Verdict | undefined {
    const { clock, metrics } = this.#caller;
    const started = clock.now();
    const { excluded, errors } = evaluateConditions(this.#conditions, { request });
    metrics.conditionsEvaluated?.({ excluded, erred: errors.length > 0 }, (clock.now() - started) / 1000);
    if (excluded) return NO_OPINION;
    if (!errors.length) return undefined;
    const worded = errors.map(({ condition: { program }, message }) => {
      return new Error(`cel evaluation error: expression '${program.source}' resulted in error: ${message}`);
    });
    return this.#failed(asError(joinErrors(worded)));
  }

  async #wait(question: Question, signal: AbortSignal | undefined): Promise<Verdict> {
    if (signal?.aborted) return this.#callFailed(signal.reason, signal);
    const flight = this.#flights.get(question.key) ?? this.#launch(question);
    flight.waiters++;
    try {
      return await abortable(flight.verdict, signal);
    } catch (error) {
      return this.#callFailed(error, signal, flight.lastFailure);
    } finally {
      // One caller's cancellation must not fail the others, so the call ends only with its last caller.
      if (--flight.waiters === 0 && this.#flights.get(question.key) === flight) {
        this.#flights.delete(question.key);
        flight.controller.abort();
      }
    }
  }

  #launch(question: Question): Flight {
    const controller = new AbortController();
    const verdict = askWithRetries(this.#caller, question.spec, controller.signal, (failure) => {
      flight.lastFailure = failure;
    })
      .then((status) => this.#remember(question, verdictOf(status), status.allowed))
      .finally(() => {
        if (this.#flights.get(question.key) === flight) this.#flights.delete(question.key);
      });
    const flight: Flight = { verdict, controller, waiters: 0 };
    this.#flights.set(question.key, flight);
    return flight;
  }

  #remember(question: Question, verdict: Verdict, allowed: boolean): Verdict {
    const { authorizedTtlMs = 300_000, unauthorizedTtlMs = 30_000 } = this.#options;
    const ttl = allowed ? authorizedTtlMs : unauthorizedTtlMs;
    if (ttl > 0 && question.cacheable) {
      this.#cache.set(question.key, { verdict, expiresAt: this.#caller.clock.now() + ttl });
    }
    return verdict;
  }

  #callFailed(cause: unknown, signal: AbortSignal | undefined, earlier?: CallFailure): Verdict {
    const { message, timedOut } = failureOf(cause);
    // Nothing is let through for a caller that has gone.
    const gone = signal?.aborted && !isTimeout(signal.reason);
    if (this.#options.decisionOnError === 'NoOpinion' && !gone) {
      this.#caller.metrics.failedOpen?.(timedOut ? 'timeout' : 'error');
    }
    return this.#failed(
      new Error(signal?.aborted && earlier ? `${message}, after ${earlier.message}` : message, { cause }),
    );
  }

  #failed(cause: Error): Verdict {
    const error = new Error(`authorizer ${JSON.stringify(this.name)} failed: ${cause.message}`, { cause });
    return { decision: this.#options.decisionOnError === 'NoOpinion' ? 'NoOpinion' : 'Deny', reason: '', error };
  }
}
