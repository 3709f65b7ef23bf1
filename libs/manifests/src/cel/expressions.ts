import { compile, typeName, type Compilation, type Environment, type Type } from '@usher/cel';
import { setOwn } from '@usher/json';
import type { NamedExpression } from '../resources.ts';
import { admissionEnvironment, authorizationEnvironment, variableType, type AdmissionScope } from './environments.ts';

interface Role {
  environment(scope: AdmissionScope): Environment;
  /** The names of the types that it may have. Any, when absent. */
  results?: string[];
}

const mutation = (scope: AdmissionScope): Environment => admissionEnvironment({ ...scope, objectLiterals: true });

const ROLES = {
  matchCondition: { environment: admissionEnvironment, results: ['bool'] },
  variable: { environment: admissionEnvironment },
  validation: { environment: admissionEnvironment, results: ['bool'] },
  message: { environment: (scope) => admissionEnvironment({ ...scope, authorizer: false }), results: ['string'] },
  auditAnnotation: { environment: admissionEnvironment, results: ['string', 'null_type'] },
  applyConfiguration: { environment: mutation, results: ['Object'] },
  jsonPatch: { environment: mutation, results: ['list(JSONPatch)'] },
  authorizerCondition: { environment: () => authorizationEnvironment(), results: ['bool'] },
  authorizationPolicyCondition: { environment: () => authorizationEnvironment({ oldObject: true }), results: ['bool'] },
} satisfies Record<string, Role>;

/** The place of an expression, which decides its variables and the type of its result. */
export type ExpressionRole = keyof typeof ROLES;

/** Compiles as kube-apiserver does. On failure `message` is its wording, such as `compilation failed: ERROR: …`. */
export function compileExpression(role: ExpressionRole, source: string, scope: AdmissionScope = {}): Compilation {
  const { environment, results }: Role = ROLES[role];
  const compilation = compile(environment(scope), source);
  if (!compilation.program) {
    const { issues, message } = compilation;
    return message.startsWith('program instantiation failed')
      ? compilation
      : { issues, message: `compilation failed: ${message}` };
  }

  const result = typeName(compilation.program.resultType);
  if (!results || results.includes(result)) return compilation;
  const wanted = results.length === 1 ? results[0] : `one of [${results.join(' ')}]`;
  const message = `must evaluate to ${wanted} but got ${result}`;
  return { issues: [{ offset: 0, line: 1, column: 1, message }], message };
}

/** Compiles a policy's variables in order, each seeing those before it, and gives the scope of its other expressions. */
export function compileVariables(
  definitions: readonly NamedExpression[],
  params: boolean,
): { compilations: Compilation[]; scope: AdmissionScope } {
  const variables: Record<string, Type> = {};
  const scope = { params, variables };
  const compilations = definitions.map(({ name, expression }) => {
    const compilation = compileExpression('variable', expression, scope);
    setOwn(variables, name, variableType(compilation.program?.resultType));
    return compilation;
  });
  return { compilations, scope };
}
