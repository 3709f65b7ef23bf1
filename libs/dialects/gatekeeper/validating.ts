// The stage of the constraints.
import {
  addTime,
  after,
  isSampled,
  runSteps,
  type Failure,
  type HookActivity,
  type HookDescription,
  type Matcher,
  type Review,
  type Stage,
  type ValidationAction,
} from '@usher/admission';
import type { AdmissionRequest, Status } from '@usher/api';
import { compareStrings, hasSurrogates } from '@usher/cel';
import { OVERDUE } from '../kubernetes/policies/errors.ts';
import { ACTIONS } from './actions.ts';
import { findingOf, findingsIn, whyNot, type CompiledConstraint } from './constraints.ts';
import type { Exemption } from './exemptions.ts';
import { Subject, type World } from './subject.ts';
import type { Finding } from './templates/engine.ts';
import type { Constraint, Expansion } from './types.ts';

export interface ConstraintUnit extends CompiledConstraint {
  readonly description: HookDescription;
  readonly activity: HookActivity | undefined;
  /** Its rules alone. */
  readonly rules: Matcher;
  readonly enforcementAction: Constraint['spec']['enforcementAction'];
  readonly actions: Readonly<Record<Occasion, readonly ValidationAction[]>>;
  /** Whether an ExpansionTemplate can make an object of a kind that it matches. */
  readonly seesGenerated: boolean;
}

type Occasion = 'admission' | 'audit';

export interface Surroundings {
  worldOf(review: Review): World;
  expand(original: Subject): Subject[];
  readonly exemptions: Readonly<Record<Occasion, Exemption>>;
}

interface Result {
  readonly unit: ConstraintUnit;
  readonly finding: Finding;
  /** An ExpansionTemplate's, in the place of the constraint's. */
  readonly action?: Expansion['spec']['enforcementAction'];
}

const actionOf = ({ action, unit }: Result): string => action ?? unit.enforcementAction;

const compareUnits = (one: string, other: string): number => (one === other ? 0 : one < other ? -1 : 1);

function inGatekeepersOrder(results: Result[]): Result[] {
  if (results.length < 2) return results;
  // Each message is searched once here, and not at every comparison.
  const compare = results.some(({ finding }) => hasSurrogates(finding.message)) ? compareStrings : compareUnits;
  return results.sort(
    (one, other) => compareUnits(actionOf(one), actionOf(other)) || compare(one.finding.message, other.finding.message),
  );
}

/** One request through the stage. */
class Pass {
  readonly #results: Result[] = [];
  readonly #occasion: Occasion;
  #original: Subject | undefined;
  #generated: Subject[] | undefined;
  #exemption: string | undefined | null = null;

  constructor(
    private readonly review: Review,
    private readonly surroundings: Surroundings,
  ) {
    this.#occasion = review.context.background ? 'audit' : 'admission';
  }

  step(unit: ConstraintUnit): void {
    const { review } = this;
    const { activity } = unit;
    const started = isSampled(activity) && review.isReal ? performance.now() : undefined;
    const results: Result[] = [];
    try {
      const reason = this.#judge(unit, results);
      if (reason) return review.skipped(unit.description, reason);
    } catch (thrown) {
      results.push({ unit, finding: findingOf(thrown) });
    }
    for (const result of results) this.#results.push(result);
    if (activity && started) addTime(activity, (performance.now() - started) / 1000);
  }

  report(): void {
    for (const result of inGatekeepersOrder(this.#results)) {
      const { description: hook, ignoresErrors, actions } = result.unit;
      const { cause, message: own, expression, field, origin, isInternal, isOutage } = result.finding;
      if (cause === 'error' && (isOutage ? hook.failurePolicy === 'Ignore' : ignoresErrors && !isInternal)) {
        this.review.ignore(hook, own);
        continue;
      }
      const taken = result.action ? [ACTIONS[result.action]] : actions[this.#occasion];
      const message = `[${hook.name}] ${own}`;
      const status = isInternal ? { code: 500, message } : { code: 403, reason: 'Forbidden', message };
      this.review.fail({
        cause,
        message: own,
        expression,
        field,
        origin,
        hook,
        actions: taken,
        status: taken.includes('Deny') ? status : undefined,
        warning: taken.includes('Warn') ? message : undefined,
      });
    }
  }

  /** Gives the reason if the constraint judges nothing. */
  #judge(unit: ConstraintUnit, results: Result[]): string | undefined {
    const { review } = this;
    const selection = unit.rules.select(review);
    if (!selection.hit) return selection.reason;
    if (selection.problem) throw new Error(selection.problem);
    const original = this.#subjectFor(review.requestIn(selection.version));
    let reason = whyNot(unit, original);
    if (reason && !unit.seesGenerated) return reason;
    if (this.#exemption === null)
      this.#exemption = this.surroundings.exemptions[this.#occasion](review, original.facts[0]);
    if (this.#exemption) return this.#exemption;

    if (!reason) this.#evaluate(unit, original, results);
    if (!unit.seesGenerated) return reason;
    for (const subject of (this.#generated ??= this.surroundings.expand(original))) {
      if (whyNot(unit, subject)) continue;
      reason = undefined;
      this.#evaluate(unit, subject, results);
    }
    return reason;
  }

  #evaluate(unit: ConstraintUnit, subject: Subject, results: Result[]): void {
    const action = subject.impliedBy?.spec.enforcementAction;
    const findings: readonly Finding[] = this.review.overdue
      ? [{ cause: 'error', message: OVERDUE, isOutage: true }]
      : findingsIn(this.review, subject, unit, unit.description);
    for (const finding of findings) results.push({ unit, finding, action });
  }

  #subjectFor(request: AdmissionRequest): Subject {
    if (this.#original?.request !== request)
      this.#original = new Subject(request, this.surroundings.worldOf(this.review));
    return this.#original;
  }
}

/** One line for each denial. */
function answer(denials: readonly Failure[]): Status {
  const statuses = denials.map(({ status }) => status as Status);
  const worst = statuses.find(({ code }) => code === 500) ?? statuses[0];
  return { ...worst, message: statuses.map(({ message }) => message).join('\n') };
}

export function validatingStage(units: readonly ConstraintUnit[], surroundings: Surroundings): Stage<ConstraintUnit> {
  return {
    name: 'GatekeeperConstraint',
    phase: 'validate',
    place: 'policies',
    units,
    answer,
    run(review, candidates) {
      const pass = new Pass(review, surroundings);
      return after(
        runSteps(review, candidates, (_, unit) => pass.step(unit)),
        () => pass.report(),
      );
    },
  };
}
