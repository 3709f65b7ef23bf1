// Orders a body's steps so that each variable is bound before it is read, or names one that never is.
import { RegoError, type Place } from '../errors.ts';
import { spend } from '../meter.ts';
import { variablesOf, type Operand, type Step, type Variable } from './steps.ts';

type Bound = ReadonlySet<Variable>;

function operandsOf(step: Step): Operand[] {
  switch (step.op) {
    case 'lookup':
      return typeof step.base === 'string' ? step.path : [step.base, ...step.path];
    case 'call':
      return step.args;
    case 'unify':
      return [step.left, step.right];
    case 'test':
      return [step.value];
    case 'every':
      return [step.domain];
    case 'with':
      return step.replacements.flatMap((replacement) => ('value' in replacement ? replacement.value : []));
    default:
      return [];
  }
}

/** Those that belong to the step's own body. */
function ownVariables(step: Step): Variable[] {
  const variables = operandsOf(step).flatMap(variablesOf);
  if ('out' in step) variables.push(step.out);
  if (step.op !== 'not' || !step.closed) return variables;
  return step.body.flatMap(ownVariables).filter(({ name }) => name !== undefined);
}

export function innerVariables(step: Step): Variable[] {
  if (!('body' in step)) return [];
  const head = step.op === 'collect' ? step.head.flatMap(variablesOf) : [];
  return [...head, ...step.body.flatMap((inner) => [...ownVariables(inner), ...innerVariables(inner)])];
}

/** Matching binds the items of arrays and the values of objects, but neither keys nor members of sets. */
function unmatchable(pattern: Operand): Variable[] {
  if (pattern.kind === 'variable' || pattern.kind === 'constant') return [];
  const isMatched = (index: number): boolean =>
    pattern.kind === 'array' || (pattern.kind === 'object' && index % 2 === 1);
  return pattern.items.flatMap((item, index) => (isMatched(index) ? unmatchable(item) : variablesOf(item)));
}

/** The step can run once all the variables of one of these lists are bound. */
function needsOf(step: Step, own: Bound): Variable[][] {
  const always = [
    ...(step.context ? [step.context] : []),
    ...innerVariables(step).filter((variable) => own.has(variable)),
  ];
  if (step.op === 'unify') {
    return [
      [...variablesOf(step.right), ...unmatchable(step.left), ...always],
      [...variablesOf(step.left), ...unmatchable(step.right), ...always],
    ];
  }
  if (step.op === 'lookup' && !step.closed) {
    return [
      [...(typeof step.base === 'string' ? [] : variablesOf(step.base)), ...step.path.flatMap(unmatchable), ...always],
    ];
  }
  return [[...operandsOf(step).flatMap(variablesOf), ...always]];
}

function refuse(variable: Variable, at: Place): never {
  throw new RegoError('rego_unsafe_var_error', `var ${variable.name ?? '_'} is unsafe`, at);
}

/** `results` are read after the last step. */
export function orderSteps(steps: readonly Step[], outer: Bound, results: readonly Operand[]): Step[] {
  spend(outer.size);
  const bound = new Set(outer);
  const own = new Set(steps.flatMap(ownVariables));
  const ordered: Step[] = [];
  let waiting = steps.map((step) => ({ step, needs: needsOf(step, own) }));

  while (waiting.length > 0) {
    const before = waiting.length;
    spend(before * 16);
    waiting = waiting.filter(({ step, needs }) => {
      if (!needs.some((variables) => variables.every((variable) => bound.has(variable)))) return true;
      ordered.push(orderInner(step, bound));
      for (const variable of ownVariables(step)) bound.add(variable);
      return false;
    });
    if (waiting.length < before) continue;
    const blocked = waiting.flatMap(({ step, needs }) =>
      needs.flat().flatMap((variable) => (bound.has(variable) ? [] : { variable, at: step.at })),
    );
    const { variable, at } = blocked.find((each) => each.variable.name) ?? (blocked[0] as (typeof blocked)[number]);
    refuse(variable, at);
  }
  for (const variable of results.flatMap(variablesOf)) if (!bound.has(variable)) refuse(variable, variable.at);
  return ordered;
}

function orderInner(step: Step, bound: Bound): Step {
  if (!('body' in step)) return step;
  const given = step.op === 'every' ? new Set([...bound, step.key, step.value]) : bound;
  return { ...step, body: orderSteps(step.body, given, step.op === 'collect' ? step.head : []) };
}
