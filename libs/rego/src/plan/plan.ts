import { RegoError } from '../errors.ts';
import type { Module, Rule, Term } from '../syntax/ast.ts';
import type { RegoVersion } from '../syntax/parser.ts';
import type { Surroundings } from './callees.ts';
import { Lowering } from './lower.ts';
import { orderSteps } from './safety.ts';
import { globalsOf, Scope, type Globals } from './scope.ts';
import type { RuleNode, Definition, Variable } from './steps.ts';

function define(rule: Rule, keyTerms: Term[], globals: Globals, surroundings: Surroundings): Definition {
  const params = rule.args.map(({ at }): Variable => ({ kind: 'variable', at }));
  const branches = rule.branches.map(({ at, body, value: valueTerm }) => {
    const lowering = new Lowering(new Scope(globals), surroundings);
    lowering.scope.declare(rule.args);
    rule.args.forEach((arg, index) => lowering.unify(lowering.term(arg), params[index] as Variable, arg.at));
    const before = lowering.body(body).steps.length;
    const [keys, value] = [lowering.terms(keyTerms), lowering.term(valueTerm)];
    if (rule.isDefault && lowering.steps.slice(before).some(({ op }) => op !== 'collect')) {
      throw new RegoError(
        'rego_parse_error',
        'the value of a default rule cannot contain a reference or a call',
        valueTerm.at,
      );
    }
    return { at, keys, value, body: orderSteps(lowering.steps, new Set(params), [...keys, value]) };
  });
  return { at: rule.at, params, contains: rule.contains, isDefault: rule.isDefault, branches };
}

/** Gives each node its definitions, and returns what is wrong with any of them. */
export function planRules(root: RuleNode, modules: readonly Module[], version: RegoVersion): RegoError[] {
  const packageOf = (module: Module): RuleNode | undefined => root.find(module.package);
  const globals = new Map(
    modules.map((module) => [
      module,
      globalsOf(
        module,
        modules.filter((other) => packageOf(other) === packageOf(module)),
      ),
    ]),
  );
  const errors: RegoError[] = [];
  for (const node of root.descendants()) {
    node.definitions = node.rules.flatMap(({ module, rule, keys }) => {
      const isV1 = module.imports.some(({ path }) => path[0] === 'rego');
      try {
        return define(rule, keys, globals.get(module) as Globals, { root, version: isV1 ? 'v1' : version });
      } catch (thrown) {
        if (!(thrown instanceof RegoError) || thrown.code === 'eval_cancel_error') throw thrown;
        errors.push(thrown);
        return [];
      }
    });
  }
  return errors;
}
