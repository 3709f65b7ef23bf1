import {
  addTime,
  describeFault,
  explainValues,
  isSampled,
  runSteps,
  type Failure,
  type Review,
  type Stage,
} from '@usher/admission';
import { isError } from '@usher/cel';
import { Activation } from './activation.ts';
import { screen } from './screen.ts';
import { surroundingsOf } from './surroundings.ts';
import type { ValidatingSpec } from './types.ts';
import { passOver, requestFor, type Unit } from './unit.ts';
import { auditAnnotations, firstObjection, laterObjections, type Objection, type Watcher } from './validate.ts';

export type ValidatingUnit = Unit<ValidatingSpec>;

/** What a kind of policy adds to its validations. */
export interface Additions {
  /** A check that comes before them. */
  first(): Objection | undefined;
  /** Words to put after a failed one's message. */
  causes(): string;
}

export function validatingStage(units: readonly ValidatingUnit[]): Stage<ValidatingUnit> {
  return {
    name: 'Kyverno validation',
    phase: 'validate',
    place: 'policies',
    units,
    run(review, candidates) {
      // Policies that see the same request share an activation, and with it the variables that they have in common.
      let common: Activation | undefined;
      return runSteps(review, candidates, (_, unit) => {
        const request = requestFor(review, unit);
        if (request === undefined) return;
        if (typeof request === 'string') return cannotJudge(review, unit, request);
        if (common?.source !== request) common = new Activation(request, surroundingsOf(review));
        const started = review.isReal && isSampled(unit.activity) ? performance.now() : undefined;
        try {
          judge(review, unit, common);
        } catch (thrown) {
          cannotJudge(review, unit, describeFault(thrown));
        }
        if (unit.activity && started !== undefined) addTime(unit.activity, (performance.now() - started) / 1000);
      });
    },
    answer: (denials) => ({ message: joined(denials) }),
  };
}

/** Kyverno gives one sentence for each policy. */
export function joined(denials: readonly Failure[]): string {
  const texts = new Map<unknown, string>();
  for (const { hook, status, message } of denials) if (!texts.has(hook)) texts.set(hook, status?.message ?? message);
  return [...texts.values()].join('; ');
}

/** Gives true if the policy ran, and has not ended at a failure. */
export function judge(
  review: Review,
  unit: ValidatingUnit,
  activation: Activation,
  additions?: Additions,
): true | void {
  const { description: hook, excuses, policy } = unit;
  const spec = unit.specFor(activation.source.resource.resource);
  activation.begin(spec, policy);
  const screened = screen(activation, spec, excuses, hook.failurePolicy === 'Ignore');
  if (screened?.type === 'error') return cannotJudge(review, unit, `failed to load context: ${screened.message}`);
  if (screened) return passOver(review, unit, screened);

  review.matched(hook);
  const first = additions?.first();
  if (first) object(review, unit, first);
  if (first && !unit.runsEveryValidation) return;
  const watch = review.traced ? tracer(review, unit, activation) : undefined;
  let objection = firstObjection(activation, spec, watch);
  if (objection?.cause === 'verdict' && additions)
    objection = { ...objection, message: objection.message + additions.causes() };
  const later = objection && unit.runsEveryValidation ? laterObjections(activation, spec, objection, watch) : undefined;
  const isAnnotated = spec.annotations.length > 0 && objection?.cause !== 'error';
  const { properties, error } = isAnnotated ? auditAnnotations(activation, spec) : NO_ANNOTATIONS;
  // As in Kyverno, `Ignore` excuses none of these errors.
  if (error)
    object(review, unit, { ...error, message: `${objection ? 'error' : 'failed to load context'}: ${error.message}` });
  else if (objection) object(review, unit, objection, properties);
  else if (properties)
    review.defer(() => review.ledger.note({ hook, evaluation: 'passed', action: 'none', properties }));
  if (later) for (const each of later) object(review, unit, each);
  if (unit.runsEveryValidation || (!error && !objection)) return true;
}

const NO_ANNOTATIONS: ReturnType<typeof auditAnnotations> = {};

function tracer(review: Review, { description: hook }: ValidatingUnit, activation: Activation): Watcher {
  return (index, { source: expression, compilation }, value) => {
    const result = value === true ? 'passed' : isError(value) ? 'error' : 'failed';
    const isExplained = value !== true && review.context.trace === 'values';
    const values = isExplained && { values: explainValues(review, activation.explain(compilation)) };
    review.defer(() => review.trace({ type: 'validation', hook, index, expression, result, ...values }));
  };
}

/** For what `failurePolicy` decides: an error in matching, or a fault of Usher's own. */
export function cannotJudge(review: Review, unit: ValidatingUnit, message: string): void {
  const { description: hook } = unit;
  if (hook.failurePolicy === 'Ignore') review.defer(() => review.ignore(hook, message));
  else object(review, unit, { cause: 'error', message });
}

export function object(
  review: Review,
  { description: hook, policy }: ValidatingUnit,
  { cause, message, expression }: Objection,
  properties?: Record<string, string>,
): void {
  const actions = policy.spec.validationActions;
  const text = `Policy ${policy.metadata.name} ${cause === 'error' ? 'error' : 'failed'}: ${message}`;
  const failure: Failure = {
    hook,
    actions,
    cause,
    message,
    expression: expression?.source,
    field: expression?.field,
    status: { message: text },
    warning: actions.includes('Warn') ? text : undefined,
    properties,
  };
  review.defer(() => review.fail(failure));
}
