// `mutateDigest`. A tag can move between the check and the pull, and a digest cannot.
import { describeFault, runSteps, type Review, type Stage } from '@usher/admission';
import { CelError } from '@usher/cel';
import { screen } from '../screen.ts';
import { requestFor } from '../unit.ts';
import { cannotJudge, joined, object } from '../validating.ts';
import { ImageActivation, limited } from './activation.ts';
import { CONTAINER_LISTS, containerImages, withImages } from './containers.ts';
import type { ImageUnit } from './unit.ts';
import { isPinned, pinned } from './verifier.ts';

export function pinningStage(units: readonly ImageUnit[]): Stage<ImageUnit> {
  return {
    name: 'Kyverno digest pinning',
    phase: 'mutate',
    place: 'policies',
    units,
    // It runs in the second pass too, for containers that later mutations have added.
    run: (review, candidates) => runSteps(review, candidates, pinOrFail),
    answer: (denials) => ({ message: joined(denials) }),
  };
}

function pinOrFail(review: Review, unit: ImageUnit): void {
  let refusal: CelError | undefined, failure: string | undefined;
  try {
    refusal = pin(review, unit);
  } catch (thrown) {
    failure = describeFault(thrown);
  }
  if (!refusal && !failure) return;
  const message = `failed to update digest: ${refusal?.message ?? failure}`;
  // Under `Warn` or `Audit`, the verifying hook says it once.
  if (!unit.policy.spec.validationActions.includes('Deny'))
    review.defer(() => review.ignore(unit.description, message));
  else if (refusal) object(review, unit, { cause: 'error', message });
  else cannotJudge(review, unit, message);
}

/** The verifying hook meets and reports the same errors of matching, so here they only mean that nothing is pinned. */
function pin(review: Review, unit: ImageUnit): CelError | undefined {
  const { description: hook, excuses, policy } = unit;
  const request = requestFor(review, unit);
  if (typeof request !== 'object' || !request.object) return;
  // That subresource takes no change to the Pod's other containers.
  const lists = request.subResource === 'ephemeralcontainers' ? ['ephemeralContainers'] : CONTAINER_LISTS;
  const all = containerImages(request);
  const tagged = lists.flatMap((list) => all.get(list) ?? []).filter((image) => !isPinned(image));
  if (tagged.length === 0 || review.isExcused(hook)) return void review.skipped(hook, 'it has no tag to pin');

  const activation = new ImageActivation(review, request, unit, new Map());
  const spec = unit.specFor(request.resource.resource);
  activation.begin(spec, policy);
  if (screen(activation, spec, excuses, hook.failurePolicy === 'Ignore'))
    return void review.skipped(hook, 'a matchCondition or an exception keeps it from the object');
  review.matched(hook);
  const matched = activation.matching(tagged);
  const images = matched instanceof CelError ? matched : limited(matched);
  if (images instanceof CelError) return images;

  const { outside } = activation;
  for (const image of images) outside.prefetch({ topic: 'digest', image });
  const pins = new Map<string, string>();
  for (const image of images) {
    const name = pinned(outside, image);
    if (name instanceof CelError) return name;
    pins.set(image, name);
  }
  if (pins.size > 0) review.defer(() => review.mutate(hook, undefined, request, withImages(request, lists, pins)));
}
