import { Interned } from '@usher/basics';
import { compile, sameType, typeName, type Compilation, type Environment, type Program, type Type } from '@usher/cel';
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

const programs = new Interned<Program>();

/**
 * Compiles as kube-apiserver does. On failure `message` is its wording, such as `compilation failed: ERROR: …`. For as
 * long as a program is held, the same text in a like scope gives that one again.
 */
export function compileExpression(role: ExpressionRole, source: string, scope: AdmissionScope = {}): Compilation {
  const key = `${role} ${scope.params === true} ${source}`;
  const known = programs.find(key);
  if (known && meansTheSame(known, scope)) return { program: known };
  const compilation = compileAnew(role, source, scope);
  const { program } = compilation;
  const names = program?.variables.has('variables') ? program.fieldsRead('variables') : [];
  if (!program || !names) return compilation;
  programs.keep(key, program);
  const read = [...names].map((name) => [name, scope.variables?.[name] as Type] as const);
  if (read.length > 0) variablesRead.set(program, read);
  return compilation;
}

const variablesRead = new WeakMap<Program, readonly (readonly [name: string, Type])[]>();

function meansTheSame(program: Program, { variables = {} }: AdmissionScope): boolean {
  const isAsThen = ([name, type]: readonly [string, Type]): boolean =>
    Object.hasOwn(variables, name) && sameType(variables[name] as Type, type);
  return variablesRead.get(program)?.every(isAsThen) ?? true;
}

function compileAnew(role: ExpressionRole, source: string, scope: AdmissionScope): Compilation {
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
