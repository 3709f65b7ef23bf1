import { addTime, describeFault, isSampled, runSteps, type Failure, type Review, type Stage } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { isError } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import { PatchError, type MergeSchemas } from '@usher/patch';
import { mergeValue, patchWithValue } from '../kubernetes/policies/patching.ts';
import { Activation } from './activation.ts';
import type { CompiledSpec, Expression } from './compile.ts';
import { screen } from './screen.ts';
import { surroundingsOf } from './surroundings.ts';
import type { MutatingSpec } from './types.ts';
import { passOver, requestFor, type Unit } from './unit.ts';
import { auditAnnotations } from './validate.ts';

export type MutatingUnit = Unit<MutatingSpec>;

export function mutatingStage(units: readonly MutatingUnit[], schemas: MergeSchemas): Stage<MutatingUnit> {
  return {
    name: 'Kyverno mutation',
    phase: 'mutate',
    place: 'policies',
    units,
    // Kyverno's webhook is never reinvoked.
    run: (review, candidates) =>
      review.round === 0 ? runSteps(review, candidates, (_, unit) => invoke(review, unit, schemas)) : undefined,
    answer: (denials) => ({ message: joined(denials) }),
  };
}

/** Each denial is worded as if it were the only one. Together they share their head. */
function joined(denials: readonly Failure[]): string {
  const texts = denials.map(({ status, message }) => status?.message ?? message);
  const start = (text: string): number => text.indexOf(', Errors: [') + ', Errors: ['.length;
  const [first = ''] = texts;
  return `${first.slice(0, start(first))}${texts.map((text) => text.slice(start(text), -1)).join(' ')}]`;
}

function invoke(review: Review, unit: MutatingUnit, schemas: MergeSchemas): void {
  const request = requestFor(review, unit);
  if (request === undefined) return;
  if (typeof request === 'string') return fail(review, unit, request);
  if (!request.object) return review.skipped(unit.description, 'the request has no object to change');
  const started = review.isReal && isSampled(unit.activity) ? performance.now() : undefined;
  try {
    mutate(review, unit, request, schemas);
  } catch (thrown) {
    fail(review, unit, `failed to evaluate policy: ${describeFault(thrown)}`);
  }
  if (unit.activity && started !== undefined) addTime(unit.activity, (performance.now() - started) / 1000);
}

/** The review gets the object only after the last mutation, so an error drops all of the policy's changes. */
function mutate(review: Review, unit: MutatingUnit, request: AdmissionRequest, schemas: MergeSchemas): void {
  const { description: hook, policy } = unit;
  const failed = (message: string, expression?: Expression, hint?: string): void =>
    fail(review, unit, `failed to evaluate policy: ${message}`, expression, hint);
  const spec = unit.specFor(request.resource.resource);
  const activation = new Activation(request, surroundingsOf(review));
  activation.begin(spec, policy);
  const screened = screen(activation, spec, unit.excuses, false);
  if (screened) return screened.type === 'error' ? failed(screened.message) : passOver(review, unit, screened);

  review.matched(hook);
  for (const mutation of spec.mutations) {
    try {
      activation.object = applied(review, unit, mutation, activation, schemas);
    } catch (thrown) {
      if (!(thrown instanceof PatchError)) throw thrown;
      return failed(thrown.message, mutation.expression, thrown.hint);
    }
  }
  const { error } = auditAnnotations(activation, spec);
  if (error) return failed(error.message, error.expression);
  review.defer(() => review.mutate(hook, undefined, request, activation.object as JsonObject));
}

function applied(
  review: Review,
  { policy }: MutatingUnit,
  { isPatch, expression }: CompiledSpec['mutations'][number],
  activation: Activation,
  schemas: MergeSchemas,
): JsonObject {
  const value = activation.evaluate(expression.compilation);
  if (isError(value)) throw new PatchError(value.message);
  const replacesAtomics = policy.spec.evaluation.useServerSideApply === true;
  return isPatch
    ? patchWithValue(activation, value)
    : mergeValue(review, activation, value, schemas, { replacesAtomics });
}

function fail(review: Review, unit: MutatingUnit, message: string, expression?: Expression, hint?: string): void {
  const { description: hook, policy } = unit;
  if (hook.failurePolicy === 'Ignore') return review.defer(() => review.ignore(hook, message));
  const { namespace = '', name = '', kind } = review.request;
  const text = `Resource: ${namespace}/${name}, Kind: ${kind.kind}, Errors: [Policy ${policy.metadata.name}: ${message}]`;
  const place = { expression: expression?.source, field: expression?.field };
  review.defer(() => review.deny({ message: text }, { hook, cause: 'error', message, hint, ...place }));
}
