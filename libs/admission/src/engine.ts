import type { AdmissionRequest } from '@usher/api';
import type { Configuration } from '@usher/manifests';
import { countDenials, withActivities } from './activity.ts';
import { runLinks, withReinvocation, type Link, type LinkMaker } from './chain.ts';
import { isAdmissionConfiguration, isReview, refuseReservedName, refuseWithoutApiTier } from './exempt.ts';
import type { HookDescription } from './hooks.ts';
import { HookIndex, type MayMatch } from './matching/hook-index.ts';
import type { Outcome } from './outcome.ts';
import type { AdmissionOptions } from './ports.ts';
import { ReviewState } from './review-state.ts';
import type { MaybePromise, ReviewContext } from './stage.ts';
import { compileStages, type Stages } from './stages.ts';

/** `mutate` and `validate` are the halves of the chain; `admit` is both. */
export type Phase = 'mutate' | 'validate' | 'admit';

export interface AdmissionEngine {
  /** Every loaded hook, in the order of the chain. */
  readonly hooks: readonly HookDescription[];
  /** A promise only if something must wait. An exception is Usher's own fault: answer it with a 5xx. */
  review(request: AdmissionRequest, phase: Phase, context?: ReviewContext): MaybePromise<Outcome>;
}

type Plan = Readonly<Record<Phase, readonly Link[]>>;

const NO_CONTEXT: ReviewContext = {};

/** Rejects if a static hook does not compile. A stored one that does not is loaded with its `problem`. */
export async function compileAdmission(
  configuration: Configuration,
  given: AdmissionOptions = {},
): Promise<AdmissionEngine> {
  const options = withActivities(given);
  const stages = await compileStages(configuration, options);
  const { hooks } = stages;
  const lacksApiTier = configuration.api?.state === 'unloaded' && options.unloadedApiTier !== 'Ignore';
  const plan = (mayMatch: MayMatch): Plan => planOrdinary(stages, mayMatch, lacksApiTier);
  const index = new HookIndex(hooks, plan);
  const configurationPlan = planForConfiguration(stages);

  function linksFor(review: ReviewState, phase: Phase): readonly Link[] {
    const { request } = review;
    if (review.traced) traceIdleHooks(review, hooks, phase);
    if (isReview(request.resource)) return [];
    if (isAdmissionConfiguration(request.resource)) return configurationPlan[phase];
    // A trace says why each hook does not match, so the index must not hide any.
    return (review.traced ? plan(() => true) : index.planFor(request))[phase];
  }

  function conclude(review: ReviewState): Outcome {
    const outcome = review.outcome();
    if (!outcome.allowed) countDenials(outcome, options);
    return outcome;
  }

  return {
    hooks,
    review(request, phase, context = NO_CONTEXT) {
      const review = new ReviewState(request, context, options);
      const waiting = runLinks(review, linksFor(review, phase));
      return waiting ? waiting.then(() => conclude(review)) : conclude(review);
    },
  };
}

function linksOf(makers: readonly LinkMaker[], mayMatch: MayMatch): Link[] {
  return makers.flatMap((makeLink) => makeLink(mayMatch) ?? []);
}

function mutatingLinks({ mutating }: Stages, mayMatch: MayMatch): Link[] {
  const links = linksOf(mutating, mayMatch);
  return links.length > 0 ? [withReinvocation(links)] : [];
}

function planOrdinary(stages: Stages, mayMatch: MayMatch, lacksApiTier: boolean): Plan {
  // Static policies still speak first, and no backend is asked about a request that cannot be allowed.
  const missingTier = lacksApiTier ? [refuseWithoutApiTier] : [];
  const mutate = mutatingLinks(stages, mayMatch);
  const [policies, backends] = [stages.validating.slice(0, 1), stages.validating.slice(1)];
  const validate = [...linksOf(policies, mayMatch), ...missingTier, ...linksOf(backends, mayMatch)];
  return { mutate: [...mutate, ...missingTier], validate, admit: [...mutate, ...validate] };
}

/** The name is checked after mutation, which could change it. */
function planForConfiguration(stages: Stages): Plan {
  const isStatic: MayMatch = (hook) => hook.tier === 'static';
  const mutate = [...mutatingLinks(stages, isStatic), refuseReservedName];
  const validate = linksOf(stages.validating, isStatic);
  return { mutate, validate: [refuseReservedName, ...validate], admit: [...mutate, ...validate] };
}

/** Accounts for the hooks that no stage will get to see. */
function traceIdleHooks(review: ReviewState, hooks: readonly HookDescription[], phase: Phase): void {
  for (const hook of hooks) {
    if (phase === (hook.plugin.startsWith('Mutating') ? 'validate' : 'mutate')) continue;
    const reason = whyIdle(hook, review.request);
    if (reason) review.trace({ type: 'skipped', hook, reason });
  }
}

function whyIdle({ tier, bindings }: HookDescription, { resource }: AdmissionRequest): string | undefined {
  if (isReview(resource)) return `${resource.resource} are exempt from admission`;
  if (tier === 'api' && isAdmissionConfiguration(resource)) return `only static hooks see ${resource.resource}`;
  return bindings?.length === 0 ? 'the policy has no binding' : undefined;
}
