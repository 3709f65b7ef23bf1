// From a policy's spec to its programs. The check at load and the engine both come here.
import { Interned } from '@usher/basics';
import { types as celTypes, type Compilation, type Program, type Type } from '@usher/cel';
import { setOwn } from '@usher/json';
import { formatPath, type Path } from '@usher/manifests';
import { compileIn, isMutating, languageOf, type Language } from './cel/language.ts';
import { imageExpressions, type ImageFields } from './images/types.ts';
import type { MutatingSpec, NamedExpression, PolicyException, PolicySpec, ValidatingSpec } from './types.ts';

export interface Expression {
  readonly source: string;
  /** Where it is in its policy or exception. */
  readonly path: Path;
  readonly field: string;
  readonly compilation: Compilation;
}

export interface Variable {
  readonly compilation: Compilation;
  /** Set if it has one value for a request, whichever policy reads it. Those that mean the same are one object. */
  readonly sharedId?: number;
}

export interface Condition {
  readonly name: string;
  readonly expression: Expression;
}

export interface CompiledValidation {
  readonly expression: Expression;
  readonly message: string | undefined;
  readonly messageExpression: Expression | undefined;
}

export interface CompiledSpec {
  readonly variables: ReadonlyMap<string, Variable>;
  readonly variableNames: readonly string[];
  readonly conditions: readonly Condition[];
  readonly validations: readonly CompiledValidation[];
  readonly mutations: readonly { readonly isPatch: boolean; readonly expression: Expression }[];
  readonly annotations: readonly { readonly key: string; readonly expression: Expression }[];
  /** All of the above, and those that extract images or make attestors. */
  readonly expressions: readonly Expression[];
}

const SAME_FOR_EVERY_POLICY = new Set(['object', 'oldObject', 'request', 'namespaceObject', 'variables']);

const sharedVariables = new Interned<Variable>();
let lastSharedId = 0;

/** A variable that policies have in common becomes one object, which a request then computes once. */
function intern(compilation: Compilation, earlier: ReadonlyMap<string, Variable>): Variable {
  const { program } = compilation;
  const names = program && isPredictable(program) ? program.fieldsRead('variables') : undefined;
  const meanings = names && [...names].map((name) => earlier.get(name)?.sharedId);
  if (!meanings || meanings.includes(undefined)) return { compilation };
  const key = JSON.stringify([program?.source, meanings]);
  return sharedVariables.obtain(key, () => ({ compilation, sharedId: ++lastSharedId }));
}

function isPredictable(program: Program): boolean {
  return [...program.variables].every((name) => SAME_FOR_EVERY_POLICY.has(name)) && !/\brandom\b/.test(program.source);
}

type Types = Readonly<Record<string, Type>>;

function expressionAt(
  path: Path,
  source: string,
  language: Language,
  variables: Types,
  results?: string[],
): Expression {
  return { source, path, field: formatPath(path), compilation: compileIn(language, source, variables, results) };
}

function compileConditions(conditions: NamedExpression[] = [], language: Language, variables: Types): Condition[] {
  return conditions.map(({ name, expression }, index) => ({
    name,
    expression: expressionAt(['spec', 'matchConditions', index, 'expression'], expression, language, variables, [
      'bool',
    ]),
  }));
}

/** An exception's conditions are in the language of the policy that it excuses, without its variables. */
export function compileException({ spec }: PolicyException, policyKind: string): Condition[] {
  return compileConditions(spec.matchConditions, languageOf(policyKind), {});
}

export function compileSpec(
  kind: string,
  spec: PolicySpec & Pick<ValidatingSpec, 'validations'> & Pick<MutatingSpec, 'mutations'> & ImageFields,
): CompiledSpec {
  const language = languageOf(kind);
  const types: Record<string, Type> = {};
  const expressions: Expression[] = [];
  const add = (path: Path, source: string, results?: string[]): Expression => {
    expressions.push(expressionAt(['spec', ...path], source, language, types, results));
    return expressions.at(-1) as Expression;
  };

  const variables = new Map<string, Variable>();
  const definitions = spec.variables ?? [];
  // A name that is used twice means its last definition, even to the variables before that.
  const mayShare = new Set(definitions.map(({ name }) => name)).size === definitions.length;
  for (const [index, { name, expression }] of definitions.entries()) {
    const { compilation } = add(['variables', index, 'expression'], expression);
    variables.set(name, mayShare ? intern(compilation, variables) : { compilation });
    setOwn(types, name, compilation.program?.resultType ?? celTypes.dyn);
  }
  for (const [path, source, results] of imageExpressions(spec)) add(path, source, results);
  const conditions = compileConditions(spec.matchConditions, language, isMutating(kind) ? types : {});
  expressions.push(...conditions.map(({ expression }) => expression));

  return {
    variables,
    variableNames: [...variables.keys()],
    conditions,
    validations: (spec.validations ?? []).map(({ expression, message, messageExpression }, index) => ({
      expression: add(['validations', index, 'expression'], expression, ['bool']),
      message,
      messageExpression: messageExpression
        ? add(['validations', index, 'messageExpression'], messageExpression, ['string'])
        : undefined,
    })),
    mutations: (spec.mutations ?? []).flatMap((mutation, index) => {
      const isPatch = mutation.patchType === 'JSONPatch';
      const [key, result] = isPatch
        ? (['jsonPatch', 'list(JSONPatch)'] as const)
        : (['applyConfiguration', 'Object'] as const);
      const source = mutation[key]?.expression;
      return source === undefined
        ? []
        : [{ isPatch, expression: add(['mutations', index, key, 'expression'], source, [result]) }];
    }),
    annotations: (spec.auditAnnotations ?? []).map(({ key, valueExpression }, index) => ({
      key,
      expression: add(['auditAnnotations', index, 'valueExpression'], valueExpression, ['string', 'null_type']),
    })),
    expressions,
  };
}
