// What is applied once around the validating hooks of every format: workloads and existing violations.
import type { Configuration } from '@usher/manifests';
import { validatingLinks, type Link } from './chain.ts';
import type { ExceptionDefinition } from './exceptions/definition.ts';
import { allowsExisting, sparingExisting } from './existing/existing.ts';
import type { HookDescription } from './hooks.ts';
import type { MayMatch } from './matching/hook-index.ts';
import type { Stage } from './stage.ts';
import { after } from './steps.ts';
import { reachOf } from './workloads/rules.ts';

/** The link for the validating stages of one place. `runs` leaves out hooks for every kind of request. */
export type PlaceLink = (stages: readonly Stage[], mayMatch: MayMatch, runs: MayMatch) => Link | undefined;

/** Unlike links of the chain, the second runs after a denial too. */
const both = (first: Link | undefined, second: Link | undefined): Link | undefined =>
  first && second ? (review) => after(first(review), () => second(review)) : (first ?? second);

export async function createPlaceLink(
  { defaults }: Configuration,
  all: readonly Stage[],
  hooks: readonly HookDescription[],
  exceptions: readonly ExceptionDefinition[],
): Promise<PlaceLink> {
  const reach = reachOf(defaults, exceptions);
  // Deriving a Pod needs the built-in schemas, which most configurations never load.
  const podJudge = hooks.some(reach)
    ? (await import('./workloads/pod.ts')).createPodJudge(all, hooks, reach)
    : undefined;
  const allows = allowsExisting(defaults);
  const isAllowedAnywhere = hooks.some(allows);

  const judging: PlaceLink = (stages, mayMatch, runs) =>
    both(validatingLinks(stages, (hook) => runs(hook) && mayMatch(hook))[0], podJudge?.(stages, runs));

  return (stages, mayMatch, runs) => {
    const link = judging(stages, mayMatch, runs);
    if (!link || !isAllowedAnywhere) return link;
    return both(
      link,
      sparingExisting(allows, (wanted) => judging(stages, mayMatch, wanted)),
    );
  };
}
