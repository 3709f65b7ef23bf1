import type { MaybePromise } from '@usher/basics';
import type { MayMatch } from './matching/hook-index.ts';
import type { Review } from './review.ts';
import type { Stage, Unit } from './stage.ts';

/** Stages with their units chosen, or a check of the engine's own. */
export type Link = (review: Review) => MaybePromise<void>;

interface Part {
  readonly stage: Stage;
  readonly candidates: readonly Unit[];
}

function partsOf(stages: readonly Stage[], wanted: MayMatch): Part[] {
  return stages
    .map((stage) => ({ stage, candidates: stage.units.filter(({ description }) => wanted(description)) }))
    .filter(({ candidates }) => candidates.length > 0);
}

function runPart(review: Review, { stage, candidates }: Part): MaybePromise<void> {
  review.stage = stage;
  return stage.run(review, candidates);
}

/** Lets a mutating stage know in the second pass whether the others have changed the object since its first. */
function watchingOthers(part: Part): Link {
  return (review) => {
    review.stage = part.stage;
    const { reinvocation } = review;
    if (review.round === 1) reinvocation.enter(review.object);
    const waiting = runPart(review, part);
    return waiting ? waiting.then(() => reinvocation.leave(review.object)) : reinvocation.leave(review.object);
  };
}

/** Runs the mutating stages, and once more if any changed the object. There is never a third pass. */
export function mutatingLinks(stages: readonly Stage[], mayMatch: MayMatch): Link[] {
  const links = partsOf(stages, mayMatch).map(watchingOthers);
  if (links.length === 0) return [];
  // The validating stages that follow are counted and traced only in round 0.
  const again: Link[] = [...links, (review) => void (review.round = 0)];
  const secondPass: Link = (review) => {
    if (review.current === review.request) return;
    review.round = 1;
    return runLinks(review, again);
  };
  const bothPasses = [...links, secondPass];
  return [(review) => runLinks(review, bothPasses)];
}

/** The validating stages of one place, which all run whatever the others find. */
export function validatingLinks(stages: readonly Stage[], mayMatch: MayMatch): Link[] {
  const parts = partsOf(stages, mayMatch);
  if (parts.length === 0) return [];
  const inProcess = stages.filter(({ place }) => place === 'policies');
  const askers = partsOf(inProcess, (hook) => mayMatch(hook) && (hook.usesAuthorizer || hook.looksUp === true));
  const isWorthRehearsing = askers.flatMap(({ candidates }) => candidates).length > 1;

  function runFrom(review: Review, start: number, mayRehearse: boolean): MaybePromise<void> {
    for (let index = start; index < parts.length; index++) {
      const waiting = runPart(review, parts[index] as Part);
      if (!waiting) continue;
      if (mayRehearse) rehearse(review, askers);
      return waiting.then(() => runFrom(review, index + 1, false));
    }
  }
  return [(review) => runFrom(review, 0, isWorthRehearsing)];
}

/** Once one hook has to wait, the others are run as far as their first look-up, so that all wait together. */
function rehearse(review: Review, parts: readonly Part[]): void {
  const rehearsal = review.rehearsal();
  for (const part of parts) {
    try {
      runPart(rehearsal, part)?.catch(() => {});
    } catch {
      // The real run meets the same fault.
    }
  }
}

/** A link that refuses the request ends the chain. */
export function runLinks(review: Review, links: readonly Link[], start = 0): MaybePromise<void> {
  for (let index = start; index < links.length && (!review.denied || review.context.background); index++) {
    review.stage = undefined;
    const waiting = (links[index] as Link)(review);
    if (waiting) return waiting.then(() => runLinks(review, links, index + 1));
  }
}
