import { isError, type Result } from '@usher/cel';
import type { Activation } from './activation.ts';
import type { CompiledSpec, CompiledValidation, Expression } from './compile.ts';

/** Why a policy did not pass, in the words of Kyverno's rule response. */
export interface Objection {
  readonly cause: 'verdict' | 'error';
  readonly message: string;
  readonly expression?: Expression;
}

export type Watcher = (index: number, expression: Expression, result: Result) => void;

function messageOf(activation: Activation, { message, messageExpression }: CompiledValidation, index: number): string {
  const result = messageExpression ? activation.evaluate(messageExpression.compilation) : (message ?? '');
  if (isError(result)) return `failed to evaluate message expression: ${result.message}`;
  if (typeof result !== 'string') return 'failed to convert message expression to string';
  return result || `CEL expression validation failed at index ${index}`;
}

/** The first validation to fail or to err, of those from `start` on. */
export function firstObjection(
  activation: Activation,
  { validations }: CompiledSpec,
  watch?: Watcher,
  start = 0,
): Objection | undefined {
  for (let index = start; index < validations.length; index++) {
    const validation = validations[index] as CompiledValidation;
    const { expression } = validation;
    const result = activation.evaluate(expression.compilation);
    watch?.(index, expression, result);
    if (result === true) continue;
    if (result === false) return { cause: 'verdict', message: messageOf(activation, validation, index), expression };
    return {
      cause: 'error',
      message: `error: ${isError(result) ? result.message : 'the result is not a bool'}`,
      expression,
    };
  }
  return undefined;
}

/** Those of the validations after the one that made `first`. */
export function laterObjections(
  activation: Activation,
  spec: CompiledSpec,
  first: Objection,
  watch?: Watcher,
): Objection[] {
  const later: Objection[] = [];
  for (let last: Objection | undefined = first; last;) {
    const { expression }: Objection = last;
    const index: number = spec.validations.findIndex((each) => each.expression === expression);
    last = firstObjection(activation, spec, watch, index + 1);
    if (last) later.push(last);
  }
  return later;
}

/** The annotations that have a value, which reports carry as properties, or the error of the first that errs. */
export function auditAnnotations(
  activation: Activation,
  { annotations }: CompiledSpec,
): { properties?: Record<string, string>; error?: Objection } {
  const entries: [string, string][] = [];
  for (const { key, expression } of annotations) {
    const result = activation.evaluate(expression.compilation);
    if (isError(result)) {
      return {
        error: {
          cause: 'error',
          message: `failed to evaluate auditAnnotation '${key}': ${result.message}`,
          expression,
        },
      };
    }
    if (typeof result === 'string' && result !== '') entries.push([key, result]);
  }
  return entries.length > 0 ? { properties: Object.fromEntries(entries) } : {};
}
