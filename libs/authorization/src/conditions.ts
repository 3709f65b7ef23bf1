import { isError, type Bindings, type Program } from '@usher/cel';
import { compileExpression } from '@usher/manifests';

export interface ConditionsOutcome {
  /** A condition was false, which settles it whatever the others did. */
  readonly excluded: boolean;
  readonly errors: readonly ConditionError[];
}

export interface ConditionError {
  readonly condition: Condition;
  readonly message: string;
}

export interface Condition {
  readonly name?: string;
  readonly program: Program;
}

const MATCHED: ConditionsOutcome = { excluded: false, errors: [] };
const EXCLUDED: ConditionsOutcome = { excluded: true, errors: [] };

/** Throws when one does not compile. */
export function compileConditions(
  role: 'authorizerCondition' | 'authorizationPolicyCondition',
  conditions: readonly { name?: string; expression: string }[],
): Condition[] {
  return conditions.map(({ name, expression }, index) => {
    const compilation = compileExpression(role, expression);
    if (compilation.program) return { name, program: compilation.program };
    throw new Error(`matchConditions[${index}].expression: ${compilation.message}`);
  });
}

export function evaluateConditions(conditions: readonly Condition[], bindings: Bindings): ConditionsOutcome {
  let errors: ConditionError[] | undefined;
  for (const condition of conditions) {
    const result = condition.program.evaluate(bindings);
    if (result === false) return errors ? { excluded: true, errors } : EXCLUDED;
    if (result === true) continue;
    (errors ??= []).push({ condition, message: isError(result) ? result.message : 'the result is not a bool' });
  }
  return errors ? { excluded: false, errors } : MATCHED;
}
