import { describeFault, runStep, type HookDescription, type Matcher, type Review, type Stage } from '@usher/admission';
import type { Exemption } from '../exemptions.ts';
import { factsOf, type World } from '../subject.ts';
import { converge, MutatorFailed, type CompiledMutator } from './mutators.ts';

export interface MutatorUnit extends CompiledMutator {
  readonly description: HookDescription;
  /** Its rules alone. */
  readonly rules: Matcher;
}

function refuse(review: Review, hook: HookDescription, message: string): void {
  review.defer(() => review.deny({ code: 500, message }, { hook, cause: 'error', message }));
}

/** An error of one mutator leaves the object as it came, since they all run together. */
function fail(review: Review, units: readonly MutatorUnit[], thrown: unknown): void {
  if (thrown instanceof MutatorFailed)
    return refuse(review, (thrown.mutator as MutatorUnit).description, thrown.message);
  const message = describeFault(thrown);
  const { description: hook } =
    units.find(({ description }) => description.readsNamespace) ?? (units[0] as MutatorUnit);
  if (hook.failurePolicy === 'Fail') refuse(review, hook, message);
  else review.defer(() => review.ignore(hook, message));
}

function mutate(review: Review, candidates: readonly MutatorUnit[], world: World, exemption: Exemption): void {
  const request = review.current;
  const facts = factsOf(request.object ?? {}, request, 'Original');
  const covered = candidates.filter(({ description, rules }) => {
    const selection = rules.select(review);
    const reason = selection.hit ? exemption(review, facts) : selection.reason;
    if (reason) review.skipped(description, reason);
    return !reason;
  });
  const excused = new Set(covered.filter(({ description }) => review.isExcused(description)));
  const applied = converge(
    covered.filter((unit) => !excused.has(unit)),
    request,
    world,
    'Original',
  );

  const changers = new Set(applied.map(({ mutator }) => mutator));
  const reasons = covered.map((unit) =>
    changers.has(unit) ? undefined : unit.whyNot(request.operation, facts, world),
  );
  // The review refuses these, and records the exception.
  const refused = covered
    .filter((unit, index) => excused.has(unit) && !reasons[index])
    .flatMap((unit) => converge([unit], request, world, 'Original').slice(0, 1));

  // Nothing below waits, so the step is not run again.
  covered.forEach(({ description }, index) => {
    if (reasons[index]) review.skipped(description, reasons[index]);
    else review.matched(description);
    review.commit();
  });
  for (const { mutator, result } of [...refused, ...applied]) {
    review.mutate(mutator.description, undefined, review.current, result);
  }
}

export function mutatingStage(
  units: readonly MutatorUnit[],
  worldOf: (review: Review) => World,
  exemption: Exemption,
): Stage<MutatorUnit> {
  return {
    name: 'GatekeeperMutator',
    phase: 'mutate',
    place: 'policies',
    units,
    run(review, candidates) {
      // Gatekeeper's stock webhook is never reinvoked.
      if (review.round === 1) return;
      return runStep(review, () => {
        try {
          mutate(review, candidates, worldOf(review), exemption);
        } catch (thrown) {
          fail(review, candidates, thrown);
        }
      });
    },
  };
}
