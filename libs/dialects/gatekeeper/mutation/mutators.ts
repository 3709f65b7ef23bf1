import type { AdmissionRequest } from '@usher/api';
import { jsonEqual, type JsonObject } from '@usher/json';
import { appliesTo, compileMatch, type Matcher } from '../match.ts';
import { WRITES } from '../rules.ts';
import { factsOf, type Facts, type World } from '../subject.ts';
import type { ApplyTo, Mutator } from '../types.ts';
import { EDITS } from './edits.ts';
import { applyChange, MutationError, parseLocation, type Step } from './location.ts';

export interface CompiledMutator {
  readonly label: string;
  /** Says why it does not apply, if it does not. A generated object has no operation, and stands for both. */
  whyNot(operation: string, ...subject: Parameters<Matcher>): string | undefined;
  apply(object: JsonObject, facts: Facts): JsonObject;
}

export const operationsOf = ({ operations }: ApplyTo): string[] =>
  !operations || operations.includes('*') ? WRITES : [...new Set(operations)];

/** For a location that has been validated. */
export const stepsOf = (location: string): Step[] => parseLocation(location) as Step[];

export function compileMutator({ kind, metadata, spec }: Mutator): CompiledMutator {
  const steps = stepsOf(spec.location);
  const mustExist: boolean[] = [];
  if (kind === 'AssignMetadata') mustExist[steps.length - 1] = false;
  for (const { subPath, condition } of spec.parameters.pathTests ?? []) {
    mustExist[stepsOf(subPath).length - 1] = condition === 'MustExist';
  }
  const [matcher, edit] = [compileMatch(spec.match), EDITS[kind](spec.parameters)];
  const covers = (entry: ApplyTo, operation: string): boolean =>
    (operation ? [operation] : WRITES).every((each) => operationsOf(entry).includes(each));
  return {
    label: `${kind} ${metadata.name}`,
    whyNot: (operation, facts, world) =>
      spec.applyTo?.some((entry) => appliesTo(entry, facts) && covers(entry, operation)) === false
        ? 'applyTo leaves it out'
        : matcher(facts, world),
    apply: (object, facts) => applyChange(object, { steps, mustExist, edit: (held) => edit(held, facts) }),
  };
}

export class MutatorFailed<M> extends MutationError {
  constructor(
    readonly mutator: M,
    message: string,
  ) {
    super(message);
  }
}

export interface Application<M> {
  readonly mutator: M;
  readonly result: JsonObject;
}

/** Runs the mutators in rounds until one changes nothing, and gives each change in order. */
export function converge<M extends CompiledMutator>(
  mutators: readonly M[],
  request: AdmissionRequest,
  world: World,
  source: Facts['source'],
): Application<M>[] {
  const applied: Application<M>[] = [];
  let object = request.object ?? {};
  let facts = factsOf(object, request, source);
  for (let round = 0; round <= mutators.length; round++) {
    const [before, count] = [object, applied.length];
    for (const mutator of mutators) {
      const result = mutator.whyNot(request.operation, facts, world) ? object : applyOne(mutator, object, facts);
      if (jsonEqual(result, object)) continue;
      applied.push({ mutator, result });
      [object, facts] = [result, factsOf(result, request, source)];
    }
    if (jsonEqual(before, object)) return applied.slice(0, count);
  }
  const { mutator } = applied.at(-1) as Application<M>;
  throw new MutatorFailed(mutator, `mutation not converging: ${mutator.label} still changes the object`);
}

function applyOne<M extends CompiledMutator>(mutator: M, object: JsonObject, facts: Facts): JsonObject {
  try {
    return mutator.apply(object, facts);
  } catch (thrown) {
    if (!(thrown instanceof MutationError)) throw thrown;
    throw new MutatorFailed(mutator, `mutation for ${mutator.label} failed: ${thrown.message}`);
  }
}
