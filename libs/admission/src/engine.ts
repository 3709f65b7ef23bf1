import { isAdmissionConfiguration, noCluster, objectsView, type AdmissionRequest } from '@usher/api';
import { createPause, perObject, type MaybePromise } from '@usher/basics';
import type { Configuration, Resource } from '@usher/manifests';
import { countDecision, countExceptions, rememberingActivities } from './activity.ts';
import { createPlaceLink } from './around.ts';
import { runLinks, type Link } from './chain.ts';
import type { ReviewContext } from './context.ts';
import type { Decision } from './decision.ts';
import type { Dialect, StageSetup } from './dialect.ts';
import { Exceptions } from './exceptions/exceptions.ts';
import { isReview } from './exempt.ts';
import { Compiler } from './expressions/compiler.ts';
import type { HookDescription } from './hooks.ts';
import { inventoryAnswerers } from './inventory.ts';
import { HookIndex, type MayMatch } from './matching/hook-index.ts';
import { compileHook } from './matching/hook.ts';
import { inChainOrder, planForConfiguration, planOrdinary, type Phase, type Plan } from './plan.ts';
import type { AdmissionObserver, AdmissionOptions } from './ports.ts';
import { createReuse, type Reuse } from './reuse.ts';
import { Review, type Surroundings } from './review.ts';
import type { Stage } from './stage.ts';
import { ACCESS_TOPIC, answering, DEFINITION_TOPIC, NAMESPACE_TOPIC, OPEN_API_TOPIC } from './topics.ts';

export interface AdmissionEngine {
  /** Every loaded hook, in the order of the chain. */
  readonly hooks: readonly HookDescription[];
  /** A promise only if something must wait. An exception is Usher's own fault: answer it with a 5xx. */
  review(request: AdmissionRequest, phase: Phase, context?: ReviewContext): MaybePromise<Decision>;
}

/** A dialect with its resources of one configuration. */
export type Share<Options> = readonly [Dialect<Options>, readonly Resource[]];

/** The chain for requests, or for stored objects. */
interface Plans {
  plan(mayMatch: MayMatch): Plan;
  readonly index: HookIndex<Plan>;
  readonly configuration: Plan;
  whole?: Plan;
}

const NO_CONTEXT: ReviewContext = {};

/** These outlast a version. What is compiled holds its observer's series, so each observer has its own. */
const compiler = new Compiler();
const lastingFor = perObject((observer: AdmissionObserver) => ({
  observer: rememberingActivities(observer),
  reuse: createReuse(),
}));
const UNOBSERVED = { observer: undefined, reuse: createReuse() };

/** Rejects if a hook from a file does not compile. A stored one that does not is loaded with its `problem`. */
export async function compileEngine<Options>(
  configuration: Configuration,
  shares: readonly Share<Options>[],
  given: AdmissionOptions & Options,
): Promise<AdmissionEngine> {
  const { observer, reuse } = given.observer ? lastingFor(given.observer) : UNOBSERVED;
  const options = { ...given, observer };
  const stages = await compileStages(configuration, shares, options, reuse);
  const hooks = stages.flatMap(({ hooks, units }) => hooks ?? [...new Set(units.map((unit) => unit.description))]);
  const definitions = shares.flatMap(([dialect, resources]) => dialect.exceptions?.(resources) ?? []);
  const exceptions = definitions.length > 0 ? new Exceptions(definitions, compiler) : undefined;
  const placeLink = await createPlaceLink(configuration, stages, hooks, definitions);
  const surroundings = { ...surroundingsOf(configuration, options), exceptions };
  const lacksApiTier = configuration.api?.state === 'unloaded' && options.unloadedApiTier !== 'Ignore';
  const activityOf = options.observer?.activity;
  const observeException = given.observer?.exception?.bind(given.observer);
  const forRequests = plansFor('admission');
  let forStored: Plans | undefined;

  function plansFor(occasion: HookDescription['onlyIn']): Plans {
    const runs: MayMatch = (hook) => (hook.onlyIn ?? occasion) === occasion && (options.runs?.(hook) ?? true);
    const chain = { stages, placeLink, runs };
    const plan = (mayMatch: MayMatch): Plan => planOrdinary(chain, mayMatch, lacksApiTier);
    return { plan, index: new HookIndex(hooks, plan), configuration: planForConfiguration(chain) };
  }

  function linksFor(review: Review, phase: Phase): readonly Link[] {
    const { request } = review;
    if (review.traced) traceIdleHooks(review, hooks, phase);
    if (isReview(request.resource)) return [];
    const plans = review.context.background ? (forStored ??= plansFor('background')) : forRequests;
    if (isAdmissionConfiguration(request.resource)) return plans.configuration[phase];
    // A trace says why each hook does not match, so the index must not hide any.
    return (review.traced ? (plans.whole ??= plans.plan(() => true)) : plans.index.planFor(request))[phase];
  }

  function conclude(review: Review): Decision {
    const decision = review.decide();
    if (activityOf) countDecision(decision, activityOf);
    if (observeException && review.ledger.hasExcuses) countExceptions(decision, observeException);
    return decision;
  }

  return {
    hooks,
    review(request, phase, context = NO_CONTEXT) {
      const review = new Review(request, context, surroundings);
      const waiting = runLinks(review, linksFor(review, phase));
      return waiting ? waiting.then(() => conclude(review)) : conclude(review);
    },
  };
}

async function compileStages<Options>(
  configuration: Configuration,
  shares: readonly Share<Options>[],
  options: AdmissionOptions & Options,
  reuse: Reuse,
): Promise<Stage[]> {
  const setup: StageSetup<Options> = {
    configuration,
    options,
    compiler,
    reuse,
    pause: createPause(),
    hook: (definition) => compileHook(definition, compiler, options.observer),
  };
  const stages: Stage[] = [];
  for (const [dialect, resources] of shares) stages.push(...(await dialect.compile(resources, setup)));
  return inChainOrder(stages);
}

function surroundingsOf({ objects }: Configuration, options: AdmissionOptions): Surroundings {
  const { cluster = noCluster, authorize, inventory, answerers = [], clock } = options;
  const view = objects ? objectsView(objects, cluster) : cluster;
  const all = [
    answering(NAMESPACE_TOPIC, (name) => view.namespace(name)),
    answering(DEFINITION_TOPIC, ({ group, resource }) => view.definition(group, resource)),
    answering(OPEN_API_TOPIC, ({ group, version }) => view.openApi?.(group, version)),
    ...(authorize ? [answering(ACCESS_TOPIC, authorize)] : []),
    ...(inventory ? inventoryAnswerers(inventory) : []),
    ...answerers,
  ];
  return { answerers: new Map(all.map((each) => [each.topic, each])), clock };
}

/** Accounts for the hooks that no stage will get to see. */
function traceIdleHooks(review: Review, hooks: readonly HookDescription[], phase: Phase): void {
  for (const hook of hooks) {
    const reason = (phase === 'admit' || phase === hook.phase) && whyIdle(hook, review);
    if (reason) review.trace({ type: 'skipped', hook, reason });
  }
}

function whyIdle({ tier, bindings, onlyIn }: HookDescription, { request, context }: Review): string | undefined {
  const { resource } = request;
  if (onlyIn === 'background' && !context.background) return 'it judges only stored objects';
  if (onlyIn === 'admission' && context.background) return 'it judges only requests';
  if (isReview(resource)) return `${resource.resource} are exempt from admission`;
  if (tier === 'api' && isAdmissionConfiguration(resource)) return `only static hooks see ${resource.resource}`;
  return bindings?.length === 0 ? 'the policy has no binding' : undefined;
}
