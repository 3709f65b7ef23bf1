// The order of the chain, for the hooks that may match a kind of request.
import { TIERS } from '@usher/manifests';
import type { PlaceLink } from './around.ts';
import { mutatingLinks, type Link } from './chain.ts';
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

/** What every plan of one engine is made from. */
export interface Chain {
  readonly stages: readonly Stage[];
  readonly placeLink: PlaceLink;
  /** The hooks that run on this occasion, whatever the request is for. */
  readonly runs: MayMatch;
}

function mutating({ stages, runs }: Chain, mayMatch: MayMatch): Link[] {
  return mutatingLinks(
    stages.filter(({ phase }) => phase === 'mutate'),
    (hook) => runs(hook) && mayMatch(hook),
  );
}

function validating({ stages, placeLink, runs }: Chain, mayMatch: MayMatch, places: readonly Place[]): Link[] {
  return places.flatMap((wanted) => {
    const ofPlace = stages.filter(({ phase, place }) => phase === 'validate' && place === wanted);
    return placeLink(ofPlace, mayMatch, runs) ?? [];
  });
}

export function planOrdinary(chain: Chain, mayMatch: MayMatch, lacksApiTier: boolean): Plan {
  // Policies from files still speak first, and no backend is asked about a request that cannot be allowed.
  const missingTier = lacksApiTier ? [refuseWithoutApiTier] : [];
  const mutate = mutating(chain, mayMatch);
  const validate = [
    ...validating(chain, mayMatch, ['policies']),
    ...missingTier,
    ...validating(chain, mayMatch, ['sandbox', 'webhooks']),
  ];
  return { mutate: [...mutate, ...missingTier], validate, admit: [...mutate, ...validate] };
}

/** For requests about admission objects. The name is checked after mutation, which could change it. */
export function planForConfiguration(chain: Chain): Plan {
  const isFromFiles: MayMatch = (hook) => hook.tier !== 'api';
  const mutate = [...mutating(chain, isFromFiles), refuseReservedName];
  const validate = validating(chain, isFromFiles, PLACES);
  return { mutate, validate: [refuseReservedName, ...validate], admit: [...mutate, ...validate] };
}
