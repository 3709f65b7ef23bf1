import type { Status } from '@usher/api';
import type { MaybePromise } from '@usher/basics';
import type { Tier } from '@usher/manifests';
import type { Failure } from './decision.ts';
import type { Half, HookDescription } from './hooks.ts';
import type { Review } from './review.ts';

/** The order within a half of the chain. Policies run in the evaluator, and the other two cross the bus. */
export const PLACES = ['policies', 'sandbox', 'webhooks'] as const;

export type Place = (typeof PLACES)[number];

/** What a stage runs: a hook, or a hook with one of its bindings. */
export interface Unit {
  readonly description: HookDescription;
}

/**
 * A named part of the chain. Stages run by place, then by tier, then in the order of the dialects. A mutating stage
 * that refuses ends the chain. The validating stages of one place all run, so that a denial lists every failure.
 */
export interface Stage<U extends Unit = Unit> {
  readonly name: string;
  readonly phase: Half;
  readonly place: Place;
  /** The first tier among its hooks. `repository` when absent. */
  readonly tier?: Tier;
  /** In running order. */
  readonly units: readonly U[];
  /** Every hook, when that is more than those of the units, as with a policy that has no binding. */
  readonly hooks?: readonly HookDescription[];
  /**
   * Called with the units whose rules may match the request, in order, and not at all if there are none. Return no
   * promise unless something must wait: `runSteps` does that for you. An exception ends the review with a 5xx.
   */
  run(review: Review, candidates: readonly U[]): MaybePromise<void>;
  /** For a format that joins its denials in one message. It gets those of this stage that stand. */
  answer?(denials: readonly Failure[]): Status;
}
