import type { JsonObject } from '@usher/json';
import type { AdmissionRequest, Status } from '@usher/api';
import type { Configuration } from '@usher/manifests';
import type { HookDefinition, HookDescription } from './hooks.ts';
import type { TraceStep, Violation } from './outcome.ts';

export type { HookDefinition, HookDescription } from './hooks.ts';

export type MaybePromise<T> = T | Promise<T>;

/** What the caller says about one review. */
export interface ReviewContext {
  /** When the whole chain must have ended, on the clock of `performance.now()`. */
  readonly deadline?: number;
  /** Aborts when the caller hangs up. Read only by work that waits, so a getter may make it on demand. */
  readonly signal?: AbortSignal;
  /** Records why each hook ran or not; `values` adds the values inside failed expressions. Slow. */
  readonly trace?: 'steps' | 'values';
  /** Calls no webhook, and lists those that matched in the outcome's `leftOut`. */
  readonly skipWebhooks?: boolean;
}

export interface Matched {
  readonly type: 'matched';
  /** What to show the hook: the object as mutated so far, in the version that the hook's rule names. */
  readonly request: AdmissionRequest;
}

/**
 * `skipped` covers errors that the hook's failurePolicy ignores and webhooks that are left out.
 * On `denied` the matcher has already called `review.deny`.
 */
export type Match = Matched | { readonly type: 'skipped' } | { readonly type: 'denied' };

/** One request on its way through the chain. */
export interface Review {
  /** As it arrived. */
  readonly request: AdmissionRequest;
  readonly context: ReviewContext;
  /** As mutated so far; null for a DELETE. */
  readonly object: JsonObject | null;
  /** 1 during the reinvocation pass. */
  readonly round: 0 | 1;
  readonly denied: boolean;
  /** Milliseconds until the deadline, never below 0; Infinity without one. */
  remainingMs(): number;
  /** Drops empty and repeated warnings. */
  warn(text: string): void;
  /** Takes upstream's full key, such as `<webhook>/<key>`. A key keeps its first value. */
  annotate(key: string, value: string): void;
  /** Refuses the request once this stage ends. The first status is the answer's, and each becomes a cause. */
  deny(status: Status, violation: Omit<Violation, 'actions'>): void;
  /** Records an objection that does not refuse the request, such as one in monitor mode. */
  report(violation: Violation): void;
  /** Does nothing unless the review is traced. */
  trace(step: TraceStep): void;
  /** For mutating stages: true in round 0, and in round 1 for a hook that is due for reinvocation. */
  shouldInvoke(hook: Hook): boolean;
  /**
   * For mutating stages, after each call of a hook, failed ones too. `object` is its result, made from
   * `match.request.object`; leave it out if there is none. Returns whether the object changed.
   */
  invoked(hook: Hook, match: Matched, object?: JsonObject): boolean;
}

export interface Hook {
  readonly description: HookDescription;
  /** Selectors, rules and matchConditions, against the current object. Waits only for the cluster or an authorizer. */
  match(review: Review): MaybePromise<Match>;
}

export interface StageSetup {
  readonly configuration: Configuration;
  /** Compiles the matcher of a webhook or a Wasm policy. Add your own fields with `{ ...hook, more }`. */
  hook(definition: HookDefinition): Hook;
  /** Await this between hooks. It lets the event loop run every few milliseconds. */
  pause(): MaybePromise<void>;
}

export interface Stage<H extends { readonly description: HookDescription } = Hook> {
  /** In running order. */
  readonly hooks: readonly H[];
  /**
   * Called with the hooks whose rules may match the request, in order, and not at all if there are none.
   * The chain has dealt with exempt resources. An exception ends the review with that exception.
   */
  run(review: Review, candidates: readonly H[]): MaybePromise<void>;
}

/** What `webhooks/` and `wasm/` each give the chain. */
export interface StagePair<M extends Hook = Hook, V extends Hook = M> {
  readonly mutating: Stage<M>;
  readonly validating: Stage<V>;
}
