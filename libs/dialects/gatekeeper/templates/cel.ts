// The engine K8sNativeValidation: Kubernetes' own validator, with two variables that Gatekeeper adds.
import type { StageSetup } from '@usher/admission';
import type { Type } from '@usher/cel';
import { setOwn, type JsonObject } from '@usher/json';
import {
  celIdentifier,
  compileExpression,
  validateExpression,
  validateFailurePolicy,
  variableType,
  type ExpressionRole,
  type Field,
  type NamedExpression,
  type Path,
} from '@usher/manifests';
import { compileValidatingBody, judge } from '../../kubernetes/policies/validations.ts';
import type { CelSource, Template } from '../types.ts';
import type { CompiledTemplate, Finding } from './engine.ts';

const GIVEN: NamedExpression[] = [
  { name: 'anyObject', expression: 'object != null ? object : oldObject' },
  { name: 'params', expression: 'has(params.spec.parameters) ? params.spec.parameters : null' },
];

export function validateCel(source: CelSource, field: Field): void {
  const variables: Record<string, Type> = {};
  const scope = { params: true, variables };
  const check = (role: ExpressionRole, expression: string, at: Field): Type => {
    const { program } = compileExpression(role, expression, scope);
    if (!program) validateExpression(role, expression, scope, at);
    else if ([...program.variables].some((name) => name.startsWith('authorizer'))) {
      at.error('a template has no authorizer', { within: expression.indexOf('authorizer') });
    }
    return variableType(program?.resultType);
  };

  for (const { name, expression } of GIVEN) variables[name] = check('variable', expression, field);
  source.variables?.forEach(({ name, expression }, index) => {
    const at = field.at('variables', index);
    at.at('name').check(name, celIdentifier);
    if (GIVEN.some((given) => given.name === name)) at.at('name').invalid(name, 'this name is reserved');
    setOwn(variables, name, check('variable', expression, at.at('expression')));
  });
  source.matchCondition?.forEach(({ expression }, index) => {
    check('matchCondition', expression, field.at('matchCondition', index, 'expression'));
  });
  source.validations?.forEach(({ expression, messageExpression }, index) => {
    check('validation', expression, field.at('validations', index, 'expression'));
    if (messageExpression) check('message', messageExpression, field.at('validations', index, 'messageExpression'));
  });
  validateFailurePolicy(source.failurePolicy, field);
  if (source.matchConditions !== undefined) {
    const hint = 'the field that counts is matchCondition';
    field.at('matchConditions').warn('Gatekeeper ignores this field, and so does Usher', { hint, within: 'key' });
  }
}

export function compileCel(template: Template, source: CelSource, path: Path, setup: StageSetup): CompiledTemplate {
  const scope = setup.compiler.scope([...GIVEN, ...(source.variables ?? [])], true);
  const body = compileValidatingBody({ spec: source }, scope);
  const listed = (source.matchCondition ?? []).map(({ name, expression }) => ({
    name,
    expression: scope.compile('matchCondition', expression),
  }));
  const policy = {
    scope,
    conditions: listed.length > 0 ? { conditions: listed, scope, observe: undefined } : undefined,
  };
  if (setup.options.eager) {
    const conditions = listed.map(({ expression }) => expression);
    for (const { program } of [...scope.variables.values(), ...conditions, ...body.expressions]) program?.prepare();
  }

  return {
    traits: {
      ...body.description,
      readsNamespace: body.expressions.some(({ readsNamespace }) => readsNamespace),
    },
    ignoresErrors: source.failurePolicy === 'Ignore',
    judgeFor({ tier: _, ...constraint }, parameters) {
      const spec = { ...constraint.spec, ...(parameters !== undefined && { parameters }) };
      const params = { ...constraint, spec } as unknown as JsonObject;
      return (review, { request }, description) =>
        (judge(review, { policy, description }, body, request, params)?.failures ?? []).map(
          ({ cause, message, expression, field, index }): Finding => ({
            cause,
            message,
            expression,
            field,
            origin: field ? { source: template, path: [...path, 'validations', index, 'expression'] } : undefined,
          }),
        );
    },
  };
}
