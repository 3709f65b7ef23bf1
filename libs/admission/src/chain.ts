import type { HookDescription, Plugin } from './hooks.ts';
import type { MayMatch } from './matching/hook-index.ts';
import type { ReviewState } from './review-state.ts';
import type { MaybePromise } from './stage.ts';

/** A stage with its hooks chosen, or a check of the engine's own. */
export type Link = (review: ReviewState) => MaybePromise<void>;

/** Gives the link for some of a stage's hooks, or nothing if none of them may match. */
export type LinkMaker = (mayMatch: MayMatch) => Link | undefined;

interface Runnable<H> {
  readonly hooks: readonly H[];
  run(review: ReviewState, candidates: readonly H[]): MaybePromise<void>;
}

export function linkMaker<H extends { readonly description: HookDescription }>(stage: Runnable<H>): LinkMaker {
  return (mayMatch) => {
    const candidates = stage.hooks.filter(({ description }) => mayMatch(description));
    return candidates.length > 0 ? (review): MaybePromise<void> => stage.run(review, candidates) : undefined;
  };
}

/** Lets a mutating stage know in the second pass whether the others have changed the object since its first. */
export function watchingOthers(plugin: Plugin, makeLink: LinkMaker): LinkMaker {
  return (mayMatch) => {
    const link = makeLink(mayMatch);
    if (!link) return undefined;
    return (review) => {
      const reinvocation = review.reinvocation(plugin);
      if (review.round === 1) reinvocation.enter(review.object);
      const waiting = link(review);
      return waiting ? waiting.then(() => reinvocation.leave(review.object)) : reinvocation.leave(review.object);
    };
  };
}

/** Runs the mutating stages, and once more if any changed the object. There is never a third pass. */
export function withReinvocation(links: readonly Link[]): Link {
  // The validating stages that follow are counted and traced only in round 0.
  const again: Link[] = [...links, (review) => void (review.round = 0)];
  const secondPass: Link = (review) => {
    if (review.current === review.request) return;
    review.round = 1;
    return runLinks(review, again);
  };
  const bothPasses = [...links, secondPass];
  return (review) => runLinks(review, bothPasses);
}

/** A stage that refuses the request ends the chain. */
export function runLinks(review: ReviewState, links: readonly Link[], start = 0): MaybePromise<void> {
  for (let index = start; index < links.length && !review.denied; index++) {
    const waiting = (links[index] as Link)(review);
    if (waiting) return waiting.then(() => runLinks(review, links, index + 1));
  }
}
