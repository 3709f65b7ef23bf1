import type { Compilation } from '@usher/cel';
import type { AdmissionScope } from '../cel/environments.ts';
import { compileExpression, compileVariables, type ExpressionRole } from '../cel/expressions.ts';
import type { NamedExpression } from '../resources.ts';
import { list, string, struct } from './decoders.ts';
import type { Field } from './field.ts';
import { celIdentifier, qualifiedName } from './names.ts';

export const MAX_MATCH_CONDITIONS = 64;

export const namedExpressions = list(struct({ name: string, expression: string }));

const HINTS: [RegExp, string][] = [
  [/recognition error at: '\u00a0/, 'this is a no-break space; type a plain one'],
  [/recognition error at: '[\u2018\u2019\u201c\u201d]/, 'use straight quotes'],
  [/evaluate to bool but got dyn/, 'compare it, as in "== true"'],
  [/evaluate to .*string.* but got (?:dyn|int|bool|double)/, 'wrap it in string(…)'],
  [/undeclared reference to 'params'/, 'static manifests have no parameters; "usher import" inlines them'],
  [/undeclared reference to 'variables'/, 'declare it under spec.variables; match conditions cannot read those'],
  [/undeclared reference to 'authorizer'/, 'this kind of expression has no authorizer'],
  [/undeclared reference to '(?:Object|JSONPatch|jsonpatch)\b/, "only a mutation's own expression has this"],
];

export function reportCompilation(compilation: Compilation, source: string, field: Field): void {
  if (source.trim() === '') return field.required('expression is not specified');
  if (compilation.program) return;
  const isResultType = compilation.message.startsWith('must evaluate');
  // Syntax errors after the first mostly follow from it.
  const syntaxError = compilation.issues.find(({ message }) => message.startsWith('Syntax error'));
  for (const { message, offset } of syntaxError ? [syntaxError] : compilation.issues) {
    const hint = HINTS.find(([pattern]) => pattern.test(message))?.[1];
    field.error(isResultType ? message : `compilation failed: ${message}`, { hint, within: offset });
  }
}

/** A process that goes on to run the expression finds its program again, since the resource holds it. */
function reportAndHold(compilation: Compilation, source: string, field: Field): void {
  reportCompilation(compilation, source, field);
  if (compilation.program) field.hold(compilation.program);
}

export function validateExpression(role: ExpressionRole, source: string, scope: AdmissionScope, field: Field): void {
  const compilation = compileExpression(role, source, scope);
  reportAndHold(compilation, source, field);
  if (role === 'matchCondition' && compilation.program?.variables.has('namespaceObject')) {
    const within = source.indexOf('namespaceObject');
    field.warn('namespaceObject is always null in a match condition', { hint: 'use a namespaceSelector', within });
  }
}

export function validateConditions(
  conditions: NamedExpression[] = [],
  field: Field,
  scope: AdmissionScope = {},
  role: ExpressionRole = 'matchCondition',
): void {
  field.atMost(MAX_MATCH_CONDITIONS, conditions);
  const names = new Set<string>();
  conditions.forEach(({ name, expression }, index) => {
    validateExpression(role, expression, scope, field.at(index, 'expression'));
    if (!name) return field.at(index, 'name').required();
    field.at(index, 'name').check(name, qualifiedName);
    field.at(index, 'name').unique(name, names);
  });
}

/** Gives the scope of the policy's other expressions. */
export function validateVariables(variables: NamedExpression[], params: boolean, field: Field): AdmissionScope {
  const { compilations, scope } = compileVariables(variables, params);
  const names = new Set<string>();
  variables.forEach(({ name, expression }, index) => {
    reportAndHold(compilations[index] as Compilation, expression, field.at(index, 'expression'));
    if (name.trim() === '') return field.at(index, 'name').required('name is not specified');
    field.at(index, 'name').check(name, celIdentifier);
    if (names.has(name)) field.at(index, 'name').warn('an earlier variable has this name, and this one replaces it');
    names.add(name);
  });
  return scope;
}
