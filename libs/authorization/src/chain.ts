import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { SubjectAccessReviewSpec } from '@usher/api';
import type { AuthorizationConfiguration, WebhookAuthorizerConfiguration } from '@usher/manifests';
import { systemClock, timeLimit, type Clock, type TimeLimit } from './clock.ts';
import type { AuthorizerMetrics, MetricsFactory } from './metrics.ts';
import { compilePolicy, decideLocally, type LocalRule, type Policies, type Policy } from './policies.ts';
import { Question } from './question.ts';
import type { ReviewClient } from './review-client.ts';
import type { ReadStored } from './stored-objects.ts';
import { deniers, joinErrors, NO_OPINION, type Verdict } from './verdict.ts';
import { WebhookAuthorizer } from './webhook.ts';

/** The longest timeout that kube-apiserver can have for a webhook authorizer. */
const DEFAULT_DEADLINE_MS = 30_000;
/** Compiling gives way to requests this often. */
const COMPILE_SLICE_MS = 5;

export interface AuthorizationSource {
  authorizationPolicies: LocalRule[];
  authorization?: AuthorizationConfiguration | undefined;
}

export interface ChainOptions {
  /** How to reach the webhook of that name. Without it, each call fails and follows its failurePolicy. */
  clientFor?(name: string, webhook: WebhookAuthorizerConfiguration): ReviewClient;
  /** Without it, each read of `oldObject` fails. */
  readonly readStored?: ReadStored;
  readonly metrics?: MetricsFactory;
  readonly clock?: Clock;
}

export interface ChainContext {
  /** When the whole chain, retries included, must have ended: on the chain's clock, `performance.now()` by default. */
  readonly deadline?: number;
  /** Read only when something must wait, so a getter may make it on demand. */
  readonly signal?: AbortSignal;
}

/** One version's authorizers. The caches are part of it, so a new chain starts with none. */
export interface Chain {
  /** True when there is no policy and no webhook. */
  readonly empty: boolean;
  /** The policies that need a cluster. */
  readonly readersOfOldObject: readonly string[];
  /** Not a promise for a local or a cached answer. */
  authorize(spec: SubjectAccessReviewSpec, context?: ChainContext): Verdict | Promise<Verdict>;
}

interface Link {
  /** Prefixes its reason when nobody decides. */
  readonly name: string;
  readonly metrics: AuthorizerMetrics;
  decide(question: Question, waiting: Waiting): Verdict | Promise<Verdict>;
}

/** The order is every local Deny, every local Allow, then the webhooks. */
export async function compileChain(source: AuthorizationSource, options: ChainOptions = {}): Promise<Chain> {
  const { clock = systemClock } = options;
  const links = (source.authorization?.authorizers ?? []).map(({ name, webhook }) =>
    webhookLink(name, webhook, options),
  );
  const policies = await compilePolicies(source, options);
  if (policies.length) links.unshift(localLink(policies, options));
  const readers = policies.filter(({ conditions }) =>
    conditions.some(({ program }) => program.variables.has('oldObject')),
  );
  return {
    empty: links.length === 0,
    readersOfOldObject: readers.map(({ name }) => name),
    authorize(spec, context = {}) {
      const waiting = new Waiting(clock, context);
      const verdict = walk(links, 0, new Question(spec), waiting, []);
      return verdict instanceof Promise ? verdict.finally(() => waiting.release()) : verdict;
    },
  };
}

function walk(
  links: readonly Link[],
  start: number,
  question: Question,
  waiting: Waiting,
  undecided: [Link, Verdict][],
): Verdict | Promise<Verdict> {
  for (let index = start; index < links.length; index++) {
    const link = links[index] as Link;
    const verdict = link.decide(question, waiting);
    if (verdict instanceof Promise) {
      return verdict.then((late) =>
        ends(link, late, undecided) ? late : walk(links, index + 1, question, waiting, undecided),
      );
    }
    if (ends(link, verdict, undecided)) return verdict;
  }
  if (!undecided.length) return NO_OPINION;
  return {
    decision: 'NoOpinion',
    reason: undecided.flatMap(([{ name }, { reason }]) => (reason ? `${name}: ${reason}` : [])).join('\n'),
    error: joinErrors(undecided.flatMap(([, { error }]) => error ?? [])),
  };
}

function ends(link: Link, verdict: Verdict, undecided: [Link, Verdict][]): boolean {
  if (verdict.decision === 'NoOpinion') {
    if (verdict.reason || verdict.error) undecided.push([link, verdict]);
    return false;
  }
  if (verdict.decision === 'Deny' && !deniers.has(verdict)) {
    deniers.set(verdict, { plugin: 'AuthorizationWebhook', name: link.name });
  }
  link.metrics.decided?.(verdict.decision === 'Allow' ? 'allowed' : 'denied');
  return true;
}

async function compilePolicies(
  { authorizationPolicies }: AuthorizationSource,
  options: ChainOptions,
): Promise<Policy[]> {
  const compiled: Policy[] = [];
  let sliceEnd = performance.now() + COMPILE_SLICE_MS;
  for (const policy of authorizationPolicies) {
    compiled.push(compilePolicy(policy, options.metrics));
    if (performance.now() < sliceEnd) continue;
    await yieldToEventLoop();
    sliceEnd = performance.now() + COMPILE_SLICE_MS;
  }
  return compiled;
}

function localLink(compiled: Policy[], options: ChainOptions): Link {
  const policies: Policies = {
    denies: compiled.filter(({ verdict }) => verdict.decision !== 'Allow'),
    allows: compiled.filter(({ verdict }) => verdict.decision === 'Allow'),
    readStored: options.readStored,
  };
  // Each policy counts its own decisions.
  return { name: 'local', metrics: {}, decide: (question, waiting) => decideLocally(policies, question, waiting) };
}

function webhookLink(name: string, webhook: WebhookAuthorizerConfiguration, options: ChainOptions): Link {
  const metrics = options.metrics?.('Webhook', name) ?? {};
  const client =
    options.clientFor?.(name, webhook) ?? (() => Promise.reject(new Error('webhooks are not called here')));
  const authorizer = new WebhookAuthorizer(client, {
    name,
    metrics,
    clock: options.clock,
    timeoutMs: webhook.timeoutMs,
    authorizedTtlMs: webhook.cacheAuthorizedRequests ? webhook.authorizedTtlMs : 0,
    unauthorizedTtlMs: webhook.cacheUnauthorizedRequests ? webhook.unauthorizedTtlMs : 0,
    decisionOnError: webhook.failurePolicy,
    matchConditions: webhook.matchConditions,
  });
  return { name, metrics, decide: (question, waiting) => authorizer.decide(question, waiting) };
}

/** The one deadline of a request. Its timer starts with the first wait, so an answer from memory costs none. */
class Waiting {
  readonly #clock: Clock;
  readonly #context: ChainContext;
  #limit: TimeLimit | undefined;

  constructor(clock: Clock, context: ChainContext) {
    this.#clock = clock;
    this.#context = context;
  }

  get signal(): AbortSignal {
    if (!this.#limit) {
      const { deadline, signal } = this.#context;
      const left = deadline === undefined ? DEFAULT_DEADLINE_MS : deadline - this.#clock.now();
      this.#limit = timeLimit(this.#clock, left, "the request's deadline passed", signal);
    }
    return this.#limit.signal;
  }

  release(): void {
    this.#limit?.release();
  }
}
