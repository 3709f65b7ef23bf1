import { nextTurn, type MaybePromise } from '@usher/basics';
import { EXPRESSION_COST_LIMIT, settle, Suspension } from '@usher/cel';
import type { Review } from './review.ts';
import type { Unit } from './stage.ts';

/** Ends a hook that needs an answer which the caller does not want fetched. Like a wait, nothing in a hook absorbs it. */
export class LeftOut extends Suspension {
  constructor() {
    super(Promise.reject(new Error('a hook was left out where only runSteps can do that')));
    this.promise.catch(() => {});
  }
}

/**
 * A step is synchronous work that may throw a Suspension and is then run again from its start.
 * It must therefore leave its effects to `review.defer`, or have them only after its last lookup.
 */
export function runStep<T>(review: Review, step: () => T): MaybePromise<T> {
  return settle(() => {
    review.discard();
    const result = step();
    review.commit();
    return result;
  });
}

/** Runs a step for each item. Only the step that had to wait is replayed. */
export function runSteps<T>(
  review: Review,
  items: readonly T[],
  step: (review: Review, item: T, index: number) => void,
  start = 0,
): MaybePromise<void> {
  for (let index = start; index < items.length; index++) {
    try {
      yieldIfCostly(review);
      step(review, items[index] as T, index);
    } catch (thrown) {
      if (!(thrown instanceof Suspension)) throw thrown;
      review.discard();
      if (review.isRehearsal) continue;
      const { description: hook } = items[index] as Partial<Unit>;
      if (!(thrown instanceof LeftOut && hook)) return thrown.promise.then(() => runSteps(review, items, step, index));
      review.leaveOut(hook);
      review.skipped(hook, 'it matches, but look-ups that leave the cluster are left out');
    }
    review.commit();
  }
}

/** A millisecond or two of evaluation. */
const TURN_COST = 100_000;

/** Nobody waits for a rehearsal, and it must get past several `authorizer` checks to be of use. */
export function isDueForTurn({ costSinceTurn, isRehearsal }: Review): boolean {
  return costSinceTurn > (isRehearsal ? EXPRESSION_COST_LIMIT : TURN_COST);
}

/** One costly request must not stall the others, nor go on for a caller who has left. Call it inside a step. */
export function yieldIfCostly(review: Review): void {
  if (!isDueForTurn(review)) return;
  throw new Suspension(review.isRehearsal ? Promise.resolve() : giveTurn(review));
}

async function giveTurn(review: Review): Promise<void> {
  await nextTurn();
  review.context.signal?.throwIfAborted();
  review.costSinceTurn = 0;
  review.overdue = review.remainingMs() === 0;
}

/** `then` without a promise, unless `first` is one. */
export function after<T>(first: MaybePromise<void>, next: () => MaybePromise<T>): MaybePromise<T> {
  return first ? first.then(next) : next();
}
