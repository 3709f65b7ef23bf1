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
  // An exception from one mutator says nothing of the others, which the fault has stopped too.
  const due = units.filter(({ description }) => !review.isExcused(description));
  const { description: hook } =
    due.find(({ description }) => description.readsNamespace) ?? due[0] ?? (units[0] as MutatorUnit);
  if (hook.failurePolicy === 'Fail') refuse(review, hook, message);
  else review.defer(() => review.ignore(hook, message));
}

/** Runs an excused mutator apart from the others, only so that the review records the exception. */
function rehearse(review: Review, unit: MutatorUnit, world: World): void {
  const { current } = review;
  try {
    const [first] = converge([unit], current, world, 'Original');
    if (first) review.defer(() => review.mutate(unit.description, undefined, current, first.result));
  } catch (thrown) {
    refuse(review, unit.description, thrown instanceof MutatorFailed ? thrown.message : describeFault(thrown));
  }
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
  const due = new Set(covered.filter(({ description }) => !review.isExcused(description)));
  const applied = converge([...due], request, world, 'Original');

  const changers = new Set(applied.map(({ mutator }) => mutator));
  const reasons = [...due].map(
    (unit) => [unit, changers.has(unit) ? undefined : unit.whyNot(request.operation, facts, world)] as const,
  );
  for (const unit of covered) if (!due.has(unit)) rehearse(review, unit, world);

  // Nothing below waits, so the step is not run again.
  review.commit();
  for (const [{ description }, reason] of reasons) {
    if (reason) review.skipped(description, reason);
    else review.matched(description);
    review.commit();
  }
  for (const { mutator, result } of applied) review.mutate(mutator.description, undefined, review.current, result);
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
