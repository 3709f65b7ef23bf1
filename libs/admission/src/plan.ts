// The order of the chain, for the hooks that may match a kind of request.
import { TIERS } from '@usher/manifests';
import { mutatingLinks, validatingLinks, type Link } from './chain.ts';
import { refuseReservedName, refuseWithoutApiTier } from './exempt.ts';
import type { Half } from './hooks.ts';
import type { MayMatch } from './matching/hook-index.ts';
import { PLACES, type Place, type Stage } from './stage.ts';

/** `mutate` and `validate` are the halves of the chain; `admit` is both. */
export type Phase = Half | 'admit';

export type Plan = Readonly<Record<Phase, readonly Link[]>>;

export function inChainOrder(stages: readonly Stage[]): Stage[] {
  const rank = ({ phase, place, tier = 'repository' }: Stage): number =>
    (phase === 'mutate' ? 0 : 100) + PLACES.indexOf(place) * 10 + TIERS.indexOf(tier);
  return stages.toSorted((left, right) => rank(left) - rank(right));
}

function mutating(stages: readonly Stage[], mayMatch: MayMatch): Link[] {
  return mutatingLinks(
    stages.filter(({ phase }) => phase === 'mutate'),
    mayMatch,
  );
}

function validating(stages: readonly Stage[], mayMatch: MayMatch, places: readonly Place[]): Link[] {
  return places.flatMap((wanted) =>
    validatingLinks(
      stages.filter(({ phase, place }) => phase === 'validate' && place === wanted),
      mayMatch,
    ),
  );
}

export function planOrdinary(stages: readonly Stage[], mayMatch: MayMatch, lacksApiTier: boolean): Plan {
  // Policies from files still speak first, and no backend is asked about a request that cannot be allowed.
  const missingTier = lacksApiTier ? [refuseWithoutApiTier] : [];
  const mutate = mutating(stages, mayMatch);
  const validate = [
    ...validating(stages, mayMatch, ['policies']),
    ...missingTier,
    ...validating(stages, mayMatch, ['sandbox', 'webhooks']),
  ];
  return { mutate: [...mutate, ...missingTier], validate, admit: [...mutate, ...validate] };
}

/** For requests about admission objects. The name is checked after mutation, which could change it. */
export function planForConfiguration(stages: readonly Stage[], runs: MayMatch): Plan {
  const isFromFiles: MayMatch = (hook) => hook.tier !== 'api' && runs(hook);
  const mutate = [...mutating(stages, isFromFiles), refuseReservedName];
  const validate = validating(stages, isFromFiles, PLACES);
  return { mutate, validate: [refuseReservedName, ...validate], admit: [...mutate, ...validate] };
}
