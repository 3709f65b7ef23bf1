import { extended, Interned } from '@usher/basics';
import type { Program, Type } from '@usher/cel';
import { stringifyJson, setOwn } from '@usher/json';
import { compileExpression, variableType, type ExpressionRole, type NamedExpression } from '@usher/manifests';
import type { MatchCriteria } from '../hooks.ts';
import { readsUserInfo } from './inputs.ts';
import { Matcher } from '../matching/matcher.ts';
import type { Memo } from './evaluated.ts';

export interface Expression {
  readonly source: string;
  /** Exactly one of `program` and `problem` is set. */
  readonly program: Program | undefined;
  readonly problem: string | undefined;
  /** The variables that it names. */
  readonly variables: readonly Variable[];
  /** Only for a test that has one result for a request, whichever policy, binding or parameter it is made for. */
  readonly memo?: Memo | undefined;
  /** These three count what its variables do too. */
  readonly readsNamespace: boolean;
  readonly readsRequester: boolean;
  readonly usesAuthorizer: boolean;
}

export interface Variable extends Expression {
  readonly id: number;
  /** Whether it has one value for a request, whichever policy reads it and from whichever kind of expression. */
  readonly shared: boolean;
}

/** The variables of a policy, and the compiler of its other expressions. */
export interface Scope {
  /** Under the names by which expressions can read them. */
  readonly variables: ReadonlyMap<string, Variable>;
  readonly names: readonly string[];
  /** The first variable that does not compile. */
  readonly problem: string | undefined;
  compile(role: ExpressionRole, source: string): Expression;
}

const SAME_FOR_EVERY_POLICY = new Set(['object', 'oldObject', 'request', 'variables']);

/** Equal parts are compiled once and become the same object, across versions too while one still holds them. */
export class Compiler {
  readonly #matchers = new Interned<Matcher>();
  readonly #scopes = new Interned<Scope>();
  readonly #variables = new Interned<Variable>();
  #lastId = 0;

  matcher(criteria: MatchCriteria, withoutRules: 'all' | 'nothing'): Matcher {
    return this.#matchers.obtain(withoutRules + stringifyJson(criteria), () => new Matcher(criteria, withoutRules));
  }

  scope(definitions: readonly NamedExpression[], params: boolean): Scope {
    return this.#scopes.obtain(stringifyJson([params, definitions]), () => this.#newScope(definitions, params));
  }

  #newScope(definitions: readonly NamedExpression[], params: boolean): Scope {
    const types: Record<string, Type> = {};
    const variables = new Map<string, Variable>();
    const expressions = new Interned<Expression>();
    const compile = (role: ExpressionRole, source: string): Expression => {
      const compilation = compileExpression(role, source, { params, variables: types });
      const { program } = compilation;
      const expression = describe(source, program, program ? undefined : compilation.message, variables);
      const isTest = role === 'validation' || role === 'matchCondition';
      const memo =
        isTest && mayShare && isSameForAll(expression)
          ? { activation: 0, isRepeated: false, evaluated: undefined }
          : undefined;
      return extended(expression, { memo });
    };

    // At run time a repeated name means its last definition, even to the variables before that.
    const mayShare = new Set(definitions.map(({ name }) => name)).size === definitions.length;
    let problem: string | undefined;
    for (const { name, expression } of definitions) {
      const variable = this.#variable(compile('variable', expression), variables, mayShare);
      problem ??= variable.problem;
      setOwn(types, name, variableType(variable.program?.resultType));
      // Upstream takes `__x__` for the escape of a character, and then finds no variable of that name.
      if (!/__[^_]{2}[^_]*__/.test(name)) variables.set(name, variable);
    }
    return {
      variables,
      names: [...variables.keys()],
      problem,
      compile: (role, source) => expressions.obtain(`${role} ${source}`, () => compile(role, source)),
    };
  }

  #variable(expression: Expression, earlier: Scope['variables'], mayShare: boolean): Variable {
    const { program, source } = expression;
    const shared = mayShare && isSameForAll(expression);
    const create = (): Variable => extended(expression, { id: ++this.#lastId, shared });
    if (!shared || !program) return create();
    // The same text means the same only if each name in it stands for the same variable.
    const meanings = [...(namesRead(program) ?? [])].map((name) => [name, earlier.get(name)?.id]);
    return this.#variables.obtain(stringifyJson([source, meanings]), create);
  }
}

function isSameForAll({ program, variables }: Expression): boolean {
  return (
    program !== undefined &&
    [...program.variables].every((name) => SAME_FOR_EVERY_POLICY.has(name)) &&
    namesRead(program) !== undefined &&
    variables.every((variable) => variable.shared)
  );
}

/** Undefined when the program uses `variables` whole, and so may read any. */
function namesRead(program: Program): Iterable<string> | undefined {
  return program.variables.has('variables') ? program.fieldsRead('variables') : [];
}

function describe(
  source: string,
  program: Program | undefined,
  problem: string | undefined,
  declared: Scope['variables'],
): Expression {
  const names = program ? (namesRead(program) ?? declared.keys()) : [];
  const direct = [...names].flatMap((name) => declared.get(name) ?? []);
  const reads = (name: string): boolean => program?.variables.has(name) ?? false;
  return {
    source,
    program,
    problem,
    variables: direct,
    readsNamespace:
      (reads('namespaceObject') && /namespaceObject(?!\.metadata\.name\b)/.test(source)) ||
      direct.some((variable) => variable.readsNamespace),
    readsRequester: readsUserInfo(program) || direct.some((variable) => variable.readsRequester),
    usesAuthorizer:
      reads('authorizer') || reads('authorizer.requestResource') || direct.some((variable) => variable.usesAuthorizer),
  };
}
